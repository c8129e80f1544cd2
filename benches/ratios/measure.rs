//! Times whole processes.

use std::process::{Command, Stdio};
use std::time::Instant;

/// A command is repeated until it has run this often or for this long.
const RUNS: usize = 21;
const PATIENCE_S: f64 = 8.0;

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

/// Runs a command that must succeed. Returns its time in seconds and its standard error.
fn once(command: &[&str]) -> (f64, String) {
    let started = Instant::now();
    let output = Command::new(command[0])
        .args(&command[1..])
        .env_remove("DEBUGINFOD_URLS")
        .stdout(Stdio::null())
        .output();
    let output = output.unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let seconds = started.elapsed().as_secs_f64();
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{command:?} failed: {said}");
    (seconds, said)
}

/// The median time, and the peak resident memory. Only the first run goes through GNU time, which
/// takes milliseconds of its own.
pub fn measure(command: &[&str]) -> Cost {
    let (first, said) = once(&[&["time", "-f", "%M"], command].concat());
    let kibibytes: f64 = said
        .lines()
        .last()
        .and_then(|line| line.parse().ok())
        .expect("time printed a number");
    let mut times = vec![first];
    while times.len() < RUNS && times.iter().sum::<f64>() < PATIENCE_S {
        times.push(once(command).0);
    }
    times.sort_by(f64::total_cmp);
    Cost {
        seconds: times[(times.len() - 1) / 2],
        megabytes: kibibytes * 1024.0 / 1e6,
    }
}
