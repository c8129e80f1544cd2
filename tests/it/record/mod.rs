//! `record`. The tests with `live` in their names trace this machine: they need root, and one at
//! a time a quiet machine, as a busy one has no idle wakeups.

mod check;
mod costs;
mod harmless;
mod pools;
mod recorder;
mod runtimes;
mod styles;
mod survival;
mod trace_cmd;
mod trust;
mod watch;

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::support::{Scratch, fixture, json, succeed, text, tool, wakegraph};

const NOBODY: u32 = 65534;

/// One that any user can read.
fn open_scratch() -> Scratch {
    let scratch = Scratch::new();
    std::fs::set_permissions(scratch.dir(), Permissions::from_mode(0o755)).unwrap();
    scratch
}

/// Runs a script in a folder, with the program as `$W`, and returns all that it prints.
fn shell(scratch: &Scratch, launcher: &[&str], script: &str) -> String {
    let words = [launcher, &["sh", "-ec", script]].concat();
    let mut command = Command::new(words[0]);
    command
        .args(&words[1..])
        .env("W", env!("CARGO_BIN_EXE_wakegraph"));
    let output = succeed(command.current_dir(scratch.dir()).stdin(Stdio::null()));
    text(&output.stdout) + &text(&output.stderr)
}

/// Builds a program of `fixtures/programs` as a distribution would, and returns its command line.
fn build(scratch: &Scratch, source: &str) -> Vec<String> {
    let path = fixture(&format!("programs/{source}"));
    let (name, language) = source.split_once('.').unwrap();
    let binary = scratch.path(name);
    let compile = |compiler: &str, flags: &[&str]| {
        tool(compiler, &[&["-g", &path, "-o", &binary], flags].concat());
    };
    match language {
        "c" if name == "glib" => {
            let flags = tool("pkg-config", &["--cflags", "--libs", "glib-2.0"]);
            compile(
                "cc",
                &flags.split_whitespace().chain(["-O2"]).collect::<Vec<_>>(),
            );
        }
        "c" => compile("cc", &["-O2", "-pthread"]),
        "cc" => compile("c++", &["-O2", "-pthread"]),
        "rs" => compile("rustc", &["-O"]),
        "go" => build_go(&path, &binary, ""),
        "py" => return vec!["/usr/bin/python3".into(), path],
        "mjs" => return vec!["node".into(), path],
        "java" => {
            tool("javac", &["-d", &scratch.path(""), &path]);
            return ["java", "-cp", &scratch.path(""), name]
                .map(String::from)
                .into();
        }
        _ => panic!("no compiler for {source}"),
    }
    vec![binary]
}

fn build_go(source: &str, binary: &str, linker_flags: &str) {
    let mut go = Command::new("go");
    succeed(
        go.args(["build", "-ldflags", linker_flags, "-o", binary, source])
            .env("CGO_ENABLED", "0"),
    );
}

/// What a run of `record` printed and saved.
struct Recording {
    trace: String,
    printed: String,
    notes: String,
}

impl Recording {
    fn by(scratch: &Scratch, arguments: &[&str], adjust: impl FnOnce(&mut Command)) -> Self {
        let trace = scratch.path("trace");
        let mut command = wakegraph(&[&["record", "-o", &trace], arguments].concat());
        adjust(command.current_dir(scratch.dir()));
        let output = succeed(&mut command);
        Self {
            trace,
            printed: text(&output.stdout),
            notes: text(&output.stderr),
        }
    }

    /// The program runs for three seconds.
    fn of_command(scratch: &Scratch, options: &[&str], command: &[String]) -> Self {
        let command: Vec<_> = command.iter().map(String::as_str).collect();
        Self::by(
            scratch,
            &[options, &["--"], &command, &["3"]].concat(),
            |_| {},
        )
    }

    fn of_running(scratch: &Scratch, program: &Running) -> Self {
        Self::by(scratch, &["-d", "2", "-p", &program.pid()], |_| {})
    }

    fn summary(&self) -> Value {
        json(&["summary", "--json", &self.trace])
    }

    /// Checks that the first finding is of `poll_for_work` at its 20 ms, and returns it.
    #[track_caller]
    fn poller(&self, file: &str) -> Value {
        let first = self.summary()["findings"][0].clone();
        let context = format!("{first:#}\n{}\n{}", self.printed, self.notes);
        let code = |key: &str| first["code"][key].as_str().unwrap_or_default().to_owned();
        assert!(
            code("function").ends_with("poll_for_work") && code("file").ends_with(file),
            "{context}"
        );
        assert!(first["code"]["line"].is_u64(), "{context}");
        assert!(
            first["period_ms"]
                .as_f64()
                .is_some_and(|ms| (19.5..22.5).contains(&ms)),
            "{context}"
        );
        assert!(
            !first["text"].as_str().unwrap().contains("save_rarely"),
            "{context}"
        );
        assert!(
            self.printed
                .lines()
                .next()
                .unwrap()
                .contains("poll_for_work"),
            "{context}"
        );
        first
    }
}

/// A program that has had time to start. It is killed when the test ends.
struct Running(Child);

impl Running {
    fn start(command: &[String], adjust: impl FnOnce(&mut Command)) -> Self {
        let mut program = Command::new(&command[0]);
        adjust(program.args(&command[1..]).arg("60").stdout(Stdio::null()));
        let running = Self(program.spawn().unwrap());
        std::thread::sleep(Duration::from_secs(1));
        running
    }

    fn pid(&self) -> String {
        self.0.id().to_string()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}
