//! Prints one row of the table for each comparison.

use crate::measure::{Cost, Series};

pub const HEAD: &str =
    "| Work | wakegraph | Against | Ratio (range) | Target | Met |\n|---|---|---|---|---|---|";

#[derive(Clone, Copy)]
pub enum Target {
    /// At least so many times as fast.
    Speed(f64),
    /// At most so many times the time.
    Time(f64),
    /// At most so many times the memory.
    Memory(f64),
    Megabytes(f64),
    Seconds(f64),
}

/// `costs` are wakegraph's and the peer's.
pub fn row(work: &str, peer: &str, costs: [&Cost; 2], targets: &[Target]) {
    let [ours, theirs] = costs;
    let time: Series = ours.seconds.over(&theirs.seconds);
    let speed = theirs.seconds.over(&ours.seconds);
    let memory = ours.megabytes / theirs.megabytes;
    let mut ratios = vec![match targets[0] {
        Target::Speed(_) => format!("{} the speed", speed.as_ratio()),
        _ => format!("{} the time", time.as_ratio()),
    }];
    if targets
        .iter()
        .any(|target| matches!(target, Target::Memory(_)))
    {
        ratios.push(format!("{memory:.2}× the memory"));
    }
    let judge = |&target: &Target| match target {
        Target::Speed(least) => (format!("{least}× the speed"), speed.median() >= least),
        Target::Time(most) => (format!("{most}× the time"), time.median() <= most),
        Target::Memory(most) => (format!("{most}× the memory"), memory <= most),
        Target::Megabytes(most) => (format!("{most} MB"), ours.megabytes < most),
        Target::Seconds(most) => (format!("{most} s"), ours.seconds.median() < most),
    };
    let (wanted, met): (Vec<_>, Vec<_>) = targets.iter().map(judge).unzip();
    let met: Vec<_> = met
        .into_iter()
        .map(|is_met| if is_met { "yes" } else { "**no**" })
        .collect();
    println!(
        "| {work} | {ours} | {peer}: {theirs} | {} | {} | {} |",
        ratios.join(", "),
        wanted.join(", "),
        met.join(", ")
    );
}

/// Runs two commands in turn, wakegraph's first.
pub fn compare(work: &str, peer: &str, commands: [&[&str]; 2], targets: &[Target]) {
    row(
        work,
        peer,
        crate::measure::in_turn(commands).each_ref(),
        targets,
    );
}
