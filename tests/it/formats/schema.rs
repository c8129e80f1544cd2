//! The generated protobuf code, which is committed so that a build needs no generator.

use std::fs;

use crate::support::Scratch;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_generated_code_matches_its_schema() {
    for (schema, package, code) in [
        (
            "profile.proto",
            "perftools.profiles",
            "src/profile/formats/pprof/proto.rs",
        ),
        ("perfetto.proto", "perfetto", "src/trace/perfetto/proto.rs"),
    ] {
        let scratch = Scratch::new();
        let schema = protox::compile([schema], [format!("{ROOT}/proto")]).unwrap();
        prost_build::Config::new()
            .out_dir(scratch.dir())
            .compile_fds(schema)
            .unwrap();
        let generated = fs::read_to_string(scratch.path(&format!("{package}.rs"))).unwrap();
        let committed = format!("{ROOT}/{code}");
        if std::env::var_os("UPDATE_PROTO").is_some() {
            fs::write(&committed, &generated).unwrap();
        }
        assert!(
            fs::read_to_string(&committed)
                .unwrap()
                .lines()
                .eq(generated.lines()),
            "{committed} is out of date; run this test with UPDATE_PROTO=1"
        );
    }
}
