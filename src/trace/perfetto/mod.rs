//! Reads Perfetto traces.
//!
//! Their packets are not in time order, so the file is read twice. The first pass takes in all that
//! is no event, and notes where the events are. The second decodes those, the earliest first.

mod bundle;
mod clocks;
mod index;
mod interned;
mod packets;
#[rustfmt::skip]
#[allow(dead_code, reason = "events are read by hand, for speed; tests build them from these types")]
mod proto;
mod samples;

use std::fs::File;

use crate::messages::{Result, Warning, WarningKind};
use crate::trace::linux::{Tracer, TracerEvent};
use crate::trace::{Feed, Flow, Source};
use crate::wire::Wire;
use bundle::BundleDecoder;
use index::Indexer;
use packets::{PacketFields, PacketStore};
use samples::SampleDecoder;

pub(crate) use packets::recognize;

const ADVICE: &str = "Record the ftrace events sched_switch, sched_waking, sched_wakeup_new and \
    cpu_idle, and for the code add a linux.perf data source that samples sched_switch; \
    docs/recording.md has the configuration.";
/// Events wait to be sorted until there are at least so many new ones.
const LEAST_SORTED: usize = 8192;

pub(crate) fn open(file: File) -> Box<dyn Source> {
    Box::new(move |feed: &mut Feed<'_>| read(&file, feed).map(|()| Flow::End))
}

fn read(file: &File, feed: &mut Feed<'_>) -> Result<()> {
    let mut tracer = Tracer::new(feed.trace, feed.out);
    let mut store = PacketStore::new(file)?;
    let mut indexer = Indexer::new(&mut tracer);
    let _task = feed
        .progress
        .task("Analysing", Some(file.metadata()?.len()));
    let cut_at = store.walk(feed.progress, &mut |place, packet| {
        indexer.add(place, packet)
    })?;
    let index = indexer.finish();

    let mut bundles = BundleDecoder::default();
    let mut samples = SampleDecoder::default();
    let mut unsorted: Vec<TracerEvent> = Vec::new();
    let mut left_over = 0;
    let mut unreadable = 0;
    let mut bytes = Vec::new();
    for (number, run) in index.runs.iter().enumerate() {
        store.read(&run.place, &mut bytes)?;
        let context = &index.contexts[run.context];
        let first = unsorted.len();
        for (_, packet) in Wire(&bytes).fields().flatten() {
            let decoded = PacketFields::parse(packet.bytes())
                .ok()
                .and_then(|packet| match packet.bundle {
                    Some(bundle) => {
                        let follows_loss = run.follows_loss && unsorted.len() == first;
                        let interned = &index.interned[context.interned];
                        bundles
                            .decode(
                                bundle,
                                follows_loss,
                                context.instance,
                                interned,
                                &mut tracer,
                                &mut unsorted,
                            )
                            .ok()
                    }
                    None => {
                        samples.decode(&packet, run.context, &index, &mut tracer, &mut unsorted)
                    }
                });
            unreadable += u64::from(decoded.is_none());
        }
        for event in &mut unsorted[first..] {
            event.time_ns = event.time_ns.saturating_add_signed(run.to_boot_clock_ns);
        }
        let settled_ns = index.runs.get(number + 1).map(|next| next.first_ns);
        // Events that never settle must not be sorted again for each run.
        if settled_ns.is_none() || unsorted.len() - left_over >= left_over.max(LEAST_SORTED) {
            unsorted.sort_by_key(|event| event.time_ns);
            let count = unsorted
                .partition_point(|event| settled_ns.is_none_or(|settled| event.time_ns < settled));
            unsorted.drain(..count).for_each(|event| tracer.add(event));
            left_over = unsorted.len();
        }
    }

    // Perfetto's sampler unwinds with the binaries' own tables.
    tracer.trace.is_unwound = true;
    tracer.finish(ADVICE, feed.warnings);
    feed.warnings.extend(index.warnings(unreadable));
    if let Some(offset) = cut_at {
        let text = format!(
            "The Perfetto trace is cut or damaged at byte {offset}. What came before was \
             analysed; rates may be too low."
        );
        feed.warnings
            .push(Warning::new(WarningKind::Damaged, text).at_offset(offset));
    }
    Ok(())
}
