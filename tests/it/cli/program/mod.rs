//! What the program does around a report: fetching, serving, prompting and writing files.

mod fetch;
mod files;
mod serve;
mod shell;

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command};

use crate::support::{Scratch, fixture, succeed};

const CPU: &str = "profiles/go-cpu.pb.gz";

/// A server that ends with the test.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The last word of the first line, in which a server says where it listens.
fn address_in(output: impl Read) -> String {
    let line = BufReader::new(output).lines().next().unwrap().unwrap();
    line.rsplit(' ')
        .next()
        .unwrap()
        .trim_start_matches("http://")
        .to_owned()
}

/// Returns the path of the built `profiled.go`.
fn build_go_program(scratch: &Scratch, flags: &[&str]) -> String {
    let binary = scratch.path("profiled");
    let mut build = Command::new("go");
    build
        .args(["build", "-o", &binary])
        .args(flags)
        .arg(fixture("programs/profiled.go"));
    succeed(build.env("CGO_ENABLED", "0"));
    binary
}
