//! The `watch` command, which shows live what wakes the machine.

#[cfg(all(
    target_os = "linux",
    target_pointer_width = "64",
    target_endian = "little"
))]
mod live;

use std::time::Duration;

use super::recorder_args::FollowArgs;
use super::trace_args::parse_seconds;
use crate::{Error, Result};

const SHORTEST_INTERVAL_S: f64 = 0.05;
const LONGEST_INTERVAL_S: f64 = 3600.0;

#[derive(Debug, clap::Args)]
#[command(
    after_help = "It needs Linux and root. Keys: ↑ ↓ choose, Enter opens, Tab goes between \
                  threads and processes, s sorts, / filters, w saves the last minute as a trace, \
                  q quits."
)]
pub(super) struct WatchArgs {
    /// Print a summary for each interval, as in a pipe
    #[arg(long)]
    batch: bool,
    /// Print each summary as one line of JSON
    #[arg(long)]
    json: bool,
    /// How often to refresh, such as 2 or 500ms
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = parse_seconds)]
    interval: f64,
    /// Also count the wakeups that found the CPU busy
    #[arg(long)]
    all_wakeups: bool,
    #[command(flatten)]
    follow: FollowArgs,
}

pub(super) fn run(args: WatchArgs) -> Result<()> {
    if !(SHORTEST_INTERVAL_S..=LONGEST_INTERVAL_S).contains(&args.interval) {
        return Err(Error::invalid_option(format!(
            "--interval {}: give from {SHORTEST_INTERVAL_S} to {LONGEST_INTERVAL_S} seconds",
            args.interval
        )));
    }
    let plan = args.follow.into_plan()?;
    let interval = Duration::from_secs_f64(args.interval);
    cfg_select! {
        all(target_os = "linux", target_pointer_width = "64", target_endian = "little") => {
            live::run(&plan, interval, args.batch, args.json, args.all_wakeups)
        }
        _ => {
            let _ = (plan, interval, args.batch, args.json, args.all_wakeups);
            let reason = "watch needs 64-bit Linux; here, record a trace and read it";
            Err(Error::unavailable(reason))
        }
    }
}
