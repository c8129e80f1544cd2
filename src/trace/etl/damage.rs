//! Says what an ETL has lost, and what that does to its figures.

use super::awake_clock::AwakeClock;
use super::buffers::BufferIndex;
use super::header::LogfileHeader;
use crate::messages::{Result, Warning, WarningKind, Warnings};
use crate::trace::TracedTime;
use crate::trace::traced_time::lacks_cpu;

/// What reading the records found.
pub(super) struct Damage {
    /// Those that could not be read to their end.
    pub buffers: u64,
    /// The time of the last record of the CPU that ends first.
    pub all_cpus_until_ticks: u64,
    pub first_cpu_to_end: u16,
}

pub(super) fn require_every_cpu(
    header: &LogfileHeader,
    index: &BufferIndex<'_>,
    damage: &Damage,
) -> Result<()> {
    let without_buffers = (0..header.cpus).find(|cpu| !index.by_cpu.contains_key(cpu));
    let ends_at_once = header.clock.ns(damage.all_cpus_until_ticks) == 0;
    let missing = without_buffers.or(ends_at_once.then_some(damage.first_cpu_to_end));
    match missing.filter(|_| cut_position(header, index).is_some()) {
        Some(cpu) => Err(lacks_cpu("ETL file", cpu)),
        None => Ok(()),
    }
}

/// Each CPU fills buffers of its own. So a wrap takes more time from a busy CPU than from a quiet
/// one, and a cut takes more from a quiet one.
pub(super) fn traced_time(
    header: &LogfileHeader,
    index: &BufferIndex<'_>,
    damage: &Damage,
    clock: AwakeClock,
) -> TracedTime {
    let has_wrapped = index.is_wrapped
        || header.overwrites && index.buffer_count() < header.buffers_written.into();
    let start_ticks = index.oldest_data_ticks().max().filter(|_| has_wrapped);
    let end_ticks = cut_position(header, index).map(|_| damage.all_cpus_until_ticks);
    let start_ns = start_ticks.map_or(0, |ticks| clock.ns(ticks));
    let time = TracedTime::between(start_ns, end_ticks.map(|ticks| clock.ns(ticks)));
    TracedTime {
        suspends: clock.suspends,
        ..time
    }
}

pub(super) fn warn(
    header: &LogfileHeader,
    index: &BufferIndex<'_>,
    damage: &Damage,
    warnings: &mut Warnings,
) {
    let lost = match (header.events_lost, header.buffers_lost) {
        (0, 0) => index.shows_losses().then(|| "some events".to_owned()),
        (events, buffers) => Some(format!("{events} events and {buffers} whole buffers")),
    };
    if let Some(lost) = lost {
        warnings.add(
            WarningKind::LostEvents,
            format!(
                "The recorder lost {lost}, so counts are too low. Record with more or larger \
                 buffers (xperf -BufferSize 1024 -MinBuffers 256)."
            ),
        );
    }
    if let Some(position) = cut_position(header, index) {
        let end_s = header.clock.ns(damage.all_cpus_until_ticks) as f64 / 1e9;
        let cut = format!(
            "The ETL file is cut or damaged {position}. What came before was analysed; copy the file again for the rest. Rates are over the first {end_s:.3} s, which has every CPU."
        );
        let mut warning = Warning::new(WarningKind::Damaged, cut);
        warning.offset = index.cut_at;
        warnings.push(warning);
    }
    // The buffer in which a file is cut needs no warning of its own.
    let damaged = (damage.buffers + index.skipped).saturating_sub(index.cut_at.is_some().into());
    if damaged > 0 {
        let total = index.buffer_count();
        warnings.add(
            WarningKind::Damaged,
            format!(
                "Parts of {damaged} of the ETL's {total} buffers are damaged, so counts are too \
                 low. The rest was analysed."
            ),
        );
    }
}

fn cut_position(header: &LogfileHeader, index: &BufferIndex<'_>) -> Option<String> {
    let found = index.buffer_count();
    let written = header.buffers_written;
    match index.cut_at {
        Some(offset) => Some(format!("at byte {offset}")),
        None => (found < written.into() && !header.overwrites)
            .then(|| format!("after {found} of its {written} buffers")),
    }
}
