//! Decodes the fields of a tracepoint's sample.

use super::decoded::SampleContent;
use super::sample::PerfSample;
use crate::trace::HandlerKind;
use crate::trace::linux::formats::TracepointFormat;
use crate::trace::linux::{CpuContext, NameTable, PrevState, ReadyTracepoint, Tracepoint};

/// The thread that logged it, and what it says.
pub(super) fn decode(
    format: &TracepointFormat,
    sample: &PerfSample<'_>,
    wall_clock_lead_ns: u64,
    names: &mut NameTable,
) -> Option<(u32, SampleContent)> {
    let raw = sample.raw;
    Some(match format.tracepoint {
        Tracepoint::CpuIdle => (0, SampleContent::Idle(format.state.number(raw)?)),
        Tracepoint::Handler(tracepoint) => {
            let subject = match tracepoint.handling {
                HandlerKind::Timer | HandlerKind::Work => format.function.word(raw)?,
                HandlerKind::Irq => names.of_field(format.name, raw).into(),
                HandlerKind::Softirq => format.state.number(raw)?.into(),
                _ => 0,
            };
            (
                format.current_tid.number(raw)?,
                SampleContent::Handler {
                    tracepoint,
                    subject,
                },
            )
        }
        Tracepoint::TimerStart => {
            let earliest_ns = format.earliest_expiry.word(raw)?;
            let slack_ns = format.latest_expiry.word(raw)?.saturating_sub(earliest_ns);
            // Only a timer on the wall clock expires decades after the machine started.
            let on_our_clock = earliest_ns.checked_sub(wall_clock_lead_ns);
            let content = SampleContent::Timer {
                function: format.function.word(raw)?,
                length_ns: on_our_clock
                    .unwrap_or(earliest_ns)
                    .saturating_sub(sample.time_ns),
                slack_ns: slack_ns.try_into().unwrap_or(u32::MAX),
            };
            (format.current_tid.number(raw)?, content)
        }
        Tracepoint::Switch => {
            let leaving = PrevState::of_state(format.state.number(raw)?);
            let name = names.of_field(format.name, raw);
            let next_name = names.of_field(format.next_name, raw);
            (
                format.tid.number(raw)?,
                SampleContent::Switch {
                    name,
                    leaving,
                    next_tid: format.next_tid.number(raw)?,
                    next_name,
                },
            )
        }
        tracepoint @ (Tracepoint::Waking | Tracepoint::Wakeup | Tracepoint::WakeupNew) => {
            let name = names.of_field(format.name, raw);
            let context = CpuContext::of_flags(format.flags.number(raw).unwrap_or(0));
            let content = SampleContent::Ready {
                by: ReadyTracepoint::of(tracepoint),
                tid: format.tid.number(raw)?,
                name,
                context,
            };
            (
                format.current_tid.number(raw).unwrap_or(sample.tid),
                content,
            )
        }
    })
}
