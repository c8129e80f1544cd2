//! Reads Perfetto traces.
//!
//! Their packets are not in time order, so the file is read twice. The first pass takes in all that
//! is no event, and notes where the events are. The second decodes those, the earliest first,
//! on a thread of its own.

mod bundle;
mod clocks;
mod event;
mod index;
mod interned;
mod numbers;
mod packets;
#[rustfmt::skip]
#[allow(dead_code, reason = "events are read by hand, for speed; tests build them from these types")]
mod proto;
mod runs;
mod samples;

use std::fs::File;
use std::sync::mpsc::sync_channel;
use std::sync::{Mutex, PoisonError};

use crate::messages::{Result, Warning, WarningKind};
use crate::trace::linux::Tracer;
use crate::trace::{Feed, Flow, Source};
use index::{Indexer, PacketIndex};
use numbers::TracerNumbers;
use packets::PacketStore;
use runs::RunDecoder;

pub(crate) use packets::recognize;

const ADVICE: &str = "Record the ftrace events sched_switch, sched_waking, sched_wakeup_new and \
    cpu_idle, and for the code add a linux.perf data source that samples sched_switch; \
    docs/recording.md has the configuration.";
/// The decoder may get so many batches ahead of the tracer.
const QUEUED_BATCHES: usize = 4;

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
    let shared = Mutex::new(tracer);
    let unreadable = add_events(&store, &index, &shared)?;
    let tracer = shared.into_inner().unwrap_or_else(PoisonError::into_inner);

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

/// The second pass. Returns how many packets have turned out to be damaged.
fn add_events(
    store: &PacketStore<'_>,
    index: &PacketIndex,
    tracer: &Mutex<Tracer<'_>>,
) -> Result<u64> {
    let decoder = RunDecoder::new(index, TracerNumbers::new(tracer, &index.interned));
    let needs_queue = index.has_samples || index.has_several_instances();
    std::thread::scope(|scope| {
        let (sender, batches) = sync_channel(QUEUED_BATCHES);
        let decoding = scope.spawn(move || decoder.send_sorted(store, &sender));
        for mut batch in batches {
            let mut tracer = numbers::lock(tracer);
            if needs_queue {
                batch.iter().for_each(|event| tracer.add(event));
            } else {
                tracer.add_at_once(&mut batch);
            }
        }
        decoding
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
