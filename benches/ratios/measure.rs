//! Times whole processes, in turn, so that a busy moment slows each of them.

use std::fmt::{self, Display};
use std::process::{Command, Stdio};
use std::time::Instant;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_wakegraph");
const MIN_ROUNDS: usize = 5;
/// More rounds follow, up to so many, until so much time is spent.
const MAX_ROUNDS: usize = 21;
const PATIENCE_S: f64 = 8.0;

/// One figure from each round.
#[derive(Clone, Default)]
pub struct Series(pub Vec<f64>);

impl Series {
    fn sorted(&self) -> Vec<f64> {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted
    }

    pub fn median(&self) -> f64 {
        self.sorted()[(self.0.len() - 1) / 2]
    }

    /// Round by round.
    pub fn over(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(a, b)| a / b).collect())
    }

    /// `3.10× (2.90 to 3.40)`
    pub fn as_ratio(&self) -> String {
        let sorted = self.sorted();
        let decimals = if self.median() < 10.0 { 2 } else { 1 };
        let [least, most] = [sorted[0], sorted[sorted.len() - 1]];
        format!(
            "{:.decimals$}× ({least:.decimals$} to {most:.decimals$})",
            self.median()
        )
    }
}

#[derive(Clone, Default)]
pub struct Cost {
    pub seconds: Series,
    /// The peak resident memory, if it was measured.
    pub megabytes: f64,
}

impl Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3} s", self.seconds.median())?;
        if self.megabytes > 0.0 {
            write!(f, ", {:.0} MB", self.megabytes)?;
        }
        Ok(())
    }
}

pub fn ours<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    [&[PROGRAM], arguments].concat()
}

/// Runs a command that must succeed, and returns its standard error.
pub fn run(command: &[&str]) -> String {
    let mut process = Command::new(command[0]);
    let output = process
        .args(&command[1..])
        .env_remove("DEBUGINFOD_URLS")
        .stdout(Stdio::null())
        .output();
    let output = output.unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{command:?} failed: {said}");
    said
}

/// Times each piece of work in every round.
pub fn rounds<const N: usize>(mut works: [&mut dyn FnMut(); N]) -> [Cost; N] {
    let mut costs = [(); N].map(|()| Cost::default());
    let first_start = Instant::now();
    for round in 0..MAX_ROUNDS {
        if round >= MIN_ROUNDS && first_start.elapsed().as_secs_f64() > PATIENCE_S {
            break;
        }
        for (work, cost) in works.iter_mut().zip(&mut costs) {
            let start = Instant::now();
            work();
            cost.seconds.0.push(start.elapsed().as_secs_f64());
        }
    }
    costs
}

/// The memory comes from one more run, through GNU time, which also warms the file cache.
pub fn in_turn<const N: usize>(commands: [&[&str]; N]) -> [Cost; N] {
    let megabytes = commands.map(|command| {
        let said = run(&[&["time", "-f", "%M"], command].concat());
        let kibibytes: f64 = said
            .lines()
            .last()
            .and_then(|line| line.parse().ok())
            .expect("time prints a number");
        kibibytes * 1024.0 / 1e6
    });
    let mut works = commands.map(|command| move || drop(run(command)));
    let mut costs = rounds(works.each_mut().map(|work| work as &mut dyn FnMut()));
    for (cost, megabytes) in costs.iter_mut().zip(megabytes) {
        cost.megabytes = megabytes;
    }
    costs
}
