//! Reads Perfetto traces.
//!
//! Their packets are not in time order, so the file is read twice. The first pass takes in all that
//! is no event, and notes where the events are. The second decodes those, the earliest first.

mod bundle;
mod clocks;
mod event;
mod handlers;
mod index;
mod interned;
mod packets;
#[rustfmt::skip]
#[allow(dead_code, reason = "events are read by hand, for speed; tests build them from these types")]
mod proto;
mod runs;
mod samples;
mod usual_event;

use std::fs::File;

use crate::messages::{Result, Warning, WarningKind};
use crate::trace::linux::Tracer;
use crate::trace::{Feed, Flow, Source};
use index::Indexer;
use packets::PacketStore;
use runs::RunDecoder;

pub(crate) use packets::recognize;

const ADVICE: &str = "Record the ftrace events sched_switch, sched_waking, sched_wakeup_new and \
    cpu_idle, and for the code add a linux.perf data source that samples sched_switch; \
    docs/recording.md has the configuration.";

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
    let unreadable = RunDecoder::new(&index, &mut tracer).add_events(&store)?;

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
