//! Says what an ETL has lost, and what that does to its figures.

use super::buffers::BufferIndex;
use super::header::LogfileHeader;
use crate::messages::{Message, Setting, Warning, WarningKind, Warnings};

/// What reading the records found.
pub(super) struct Damage {
    /// Those that could not be read to their end.
    pub buffers: u64,
    /// The time of the last record of the CPU that ends first.
    pub all_cpus_until_ticks: u64,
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
    if index.is_wrapped {
        warnings.add(
            WarningKind::Damaged,
            "The circular log has wrapped. It starts at its oldest buffer, and busy CPUs start \
             later than others.",
        );
    }
    if let Some(place) = cut_place(header, index) {
        // Each CPU fills buffers of its own, so a cut takes more time from a quiet CPU than from a
        // busy one.
        let rates = match header.clock.ns(damage.all_cpus_until_ticks) / 1_000_000 {
            0 => Message::from("Some CPUs are missing, so rates are too low."),
            whole_ms => {
                let whole_s = whole_ms as f64 / 1e3;
                Message::from("Some CPUs end early, so rates are too low without ")
                    + Setting::To
                    + format!(" {whole_s:.3}.")
            }
        };
        let cut = format!(
            "The ETL file is cut or damaged {place}. What came before was analysed; copy the file \
             again for the rest. "
        );
        let mut warning = Warning::new(WarningKind::Damaged, Message::from(cut) + rates);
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

fn cut_place(header: &LogfileHeader, index: &BufferIndex<'_>) -> Option<String> {
    let found = index.buffer_count();
    let written = header.buffers_written;
    match index.cut_at {
        Some(offset) => Some(format!("at byte {offset}")),
        None => (found < written.into() && !header.overwrites)
            .then(|| format!("after {found} of its {written} buffers")),
    }
}
