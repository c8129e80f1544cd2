//! A release build from nothing, which runs only while it is given time.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::inputs;
use crate::measure::{Cost, Series};

const POLL: Duration = Duration::from_millis(20);

pub struct ColdBuild {
    /// It leads a process group, which has the compilers too.
    cargo: Child,
    target: TempDir,
    spent: Duration,
    is_done: bool,
}

impl ColdBuild {
    /// `source` is the package's folder.
    pub fn new(source: &str) -> Self {
        let manifest = format!("--manifest-path={source}/Cargo.toml");
        inputs::run(
            &["cargo", "fetch", "-q", "--locked", &manifest],
            Stdio::null(),
        );
        let target = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let cargo = Command::new("cargo")
            .args(["build", "-q", "--release", "--locked", &manifest])
            .env("CARGO_TARGET_DIR", target.path())
            .stdin(Stdio::null())
            .process_group(0)
            .spawn()
            .unwrap();
        let build = Self {
            cargo,
            target,
            spent: Duration::ZERO,
            is_done: false,
        };
        build.signal("STOP");
        build
    }

    /// Lets it go on for so long, or until it ends.
    pub fn run_for(&mut self, turn: Duration) {
        if self.is_done {
            return;
        }
        let start = Instant::now();
        self.signal("CONT");
        while !self.is_done && start.elapsed() < turn {
            std::thread::sleep(POLL);
            if let Some(status) = self.cargo.try_wait().unwrap() {
                assert!(status.success(), "the build failed");
                self.is_done = true;
            }
        }
        if !self.is_done {
            self.signal("STOP");
        }
        self.spent += start.elapsed();
    }

    fn signal(&self, name: &str) {
        let command = format!("kill -{name} -{}", self.cargo.id());
        inputs::run(&["sh", "-c", &command], Stdio::null());
    }

    pub fn is_done(&self) -> bool {
        self.is_done
    }

    pub fn program(&self) -> PathBuf {
        self.target.path().join("release/wakegraph")
    }

    pub fn cost(&self) -> Cost {
        Cost {
            seconds: Series(vec![self.spent.as_secs_f64()]),
            megabytes: 0.0,
        }
    }
}
