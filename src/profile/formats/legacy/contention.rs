//! Reads profiles of waits for locks: Go's mutex and block profiles, and those of C++ and Java.

use foldhash::HashMap;

use super::draft::{LegacyDraft, Overhead};
use super::java;
use super::text::{NumberedLine, setting, step_back};
use crate::messages::{Result, Warnings};
use crate::profile::builder::ProfileBuilder;
use crate::profile::samples::overflow;

const UNLOCKING: Overhead = Overhead {
    dropped: "(base::)?(RecordLock|SubmitMutex|SubmitSpinLock)ProfileData.*\
              |((base::)?Mutex::)?(AwaitCommon|Unlock|ReaderUnlock).*\
              |((base::)?MutexLock::)?~MutexLock.*\
              |(SpinLock::)?(Slow)?Unlock.*\
              |(SpinLockHolder::)?~SpinLockHolder.*",
    kept: "",
    library: None,
};

/// Settings, and then lines such as `81432 3 @ 0x46c4a5 0x4a1b2c`: a delay and a count.
pub(crate) fn parse<'a>(
    first: NumberedLine<'a>,
    lines: &[NumberedLine<'a>],
    _: &mut Warnings,
) -> Result<LegacyDraft<'a>> {
    let (settings, lines) = lines.split_at(
        lines
            .iter()
            .take_while(|line| !line.text.contains('@'))
            .count(),
    );
    let settings: HashMap<_, _> = settings
        .iter()
        .filter_map(|line| setting(line.text))
        .collect();
    let number = |name| {
        settings
            .get(name)
            .map(|value| value.parse::<i64>().map_err(|_| first.damaged()))
            .transpose()
    };
    let period = number("sampling period")?.unwrap_or(1);
    let delay_unit = settings.get("resolution").unwrap_or(&"nanoseconds");
    let mut builder =
        ProfileBuilder::new("contentions", "count").and_sample_type("delay", delay_unit);
    builder.set_period(period, "contentions", "count");
    builder.set_duration_ns(
        number("ms since reset")?
            .unwrap_or(0)
            .saturating_mul(1_000_000),
    );
    let mut draft = LegacyDraft::new(builder, UNLOCKING);
    // Go has scaled its values by the period already.
    let factor = if first.text.starts_with("--- mutex:") {
        1
    } else {
        period
    };
    let scaled = |value: i64| value.checked_mul(factor.max(1)).ok_or_else(overflow);

    if settings.get("format") == Some(&"java") {
        for line in java::take_names(lines, &mut draft) {
            let ([delay, count], addresses) = line.sample()?;
            draft.add(&[scaled(count)?, scaled(delay)?], addresses, None);
        }
        return Ok(draft);
    }
    let cycles_per_second = number("cycles/second")?.filter(|&cycles| cycles > 0 && period > 0);
    for &line in lines
        .iter()
        .take_while(|line| !line.text.starts_with("---"))
    {
        if !draft.add_comment(line) {
            let ([cycles, count], mut addresses) = line.sample()?;
            let nanoseconds = |rate| (cycles as f64 * factor as f64 / (rate as f64 / 1e9)) as i64;
            step_back(&mut addresses);
            draft.add(
                &[
                    scaled(count)?,
                    cycles_per_second.map_or(cycles, nanoseconds),
                ],
                addresses,
                None,
            );
        }
    }
    Ok(draft)
}
