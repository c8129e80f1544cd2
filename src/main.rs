//! The `wakegraph` program.

fn main() -> std::process::ExitCode {
    wakegraph::run_program()
}
