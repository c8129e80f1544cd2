//! Times whole processes.

use std::process::{Command, Stdio};
use std::time::Instant;

/// A command is repeated until it has run this often or for this long.
const RUNS: usize = 7;
const PATIENCE_S: f64 = 10.0;

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub megabytes: f64,
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.3} s, {:.0} MB", self.seconds, self.megabytes)
    }
}

/// Runs a command that must succeed. GNU time reports its peak resident memory.
fn once(command: &[&str]) -> Cost {
    let started = Instant::now();
    let mut timed = Command::new("time");
    let output = timed.args(["-f", "%M"]).args(command).env_remove("DEBUGINFOD_URLS").stdout(Stdio::null()).output();
    let (output, seconds) = (output.expect("GNU time is installed"), started.elapsed().as_secs_f64());
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed: {said}");
    let kibibytes: f64 = said.lines().last().and_then(|line| line.parse().ok()).expect("time printed a number");
    Cost { seconds, megabytes: kibibytes * 1024.0 / 1e6 }
}

/// The run of median time.
pub fn measure(command: &[&str]) -> Cost {
    let mut costs: Vec<Cost> = Vec::new();
    while costs.len() < RUNS && costs.iter().map(|cost| cost.seconds).sum::<f64>() < PATIENCE_S {
        costs.push(once(command));
    }
    costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    costs[(costs.len() - 1) / 2]
}
