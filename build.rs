//! Generates the pprof messages from `proto/profile.proto`, without protoc.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto/profile.proto");
    prost_build::compile_fds(protox::compile(["profile.proto"], ["proto"])?)?;
    Ok(())
}
