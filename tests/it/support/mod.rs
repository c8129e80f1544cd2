//! What the tests share: running the program, making its inputs and reading its outputs.

pub mod etl_builder;
mod graphviz;
pub mod pprof_builder;
pub mod profiles;
pub mod random;
pub mod script_builder;
pub mod symbols;
pub mod tracer_builder;
pub mod traces;

use std::path::Path;
use std::process::{Command, Output};

pub use crate::files::fixture;
pub use graphviz::graphviz_arrows;

/// A file of the corpus that lies beside the checkout. Tests that use it have `corpus` in their
/// name.
pub fn corpus(name: &str) -> String {
    format!("{}/../shared/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// The program, in an environment that names no symbol server.
pub fn wakegraph(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wakegraph"));
    command
        .args(arguments)
        .env_remove("_NT_SYMBOL_PATH")
        .env_remove("DEBUGINFOD_URLS")
        .env("TZ", "UTC");
    command
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8(bytes.to_vec()).expect("output is UTF-8")
}

pub fn succeed(command: &mut Command) -> Output {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    output
}

/// What a successful run prints.
pub fn run(arguments: &[&str]) -> String {
    text(&succeed(&mut wakegraph(arguments)).stdout)
}

pub fn json(arguments: &[&str]) -> serde_json::Value {
    serde_json::from_str(&run(arguments)).unwrap()
}

/// The message of a run that must end with exit code 2.
pub fn refusal(arguments: &[&str]) -> String {
    let output = wakegraph(arguments).output().unwrap();
    assert_eq!(
        output.status.code(),
        Some(2),
        "{arguments:?}: {}",
        text(&output.stderr)
    );
    text(&output.stderr)
}

/// What another program prints. A missing program fails the test.
pub fn tool(program: &str, arguments: &[&str]) -> String {
    String::from_utf8_lossy(&succeed(Command::new(program).args(arguments).env("TZ", "UTC")).stdout)
        .into_owned()
}

/// A folder that is removed when the test ends.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn dir(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> String {
        self.dir().join(name).to_str().unwrap().to_owned()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        std::fs::write(&path, content).unwrap();
        path
    }
}
