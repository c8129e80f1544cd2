//! Reads perf.data, as a file or as saved from a pipe.

mod container;
mod decode;
mod decoded;
mod forks;
pub(crate) mod header;
pub(crate) mod maps;
mod off_cpu;
pub(crate) mod records;
pub(crate) mod sample;
mod session;
mod simpleperf;
mod span;
mod tracepoints;
mod user_stacks;
mod zstd;

use std::fs::File;
use std::sync::Arc;

use decode::DataDecoder;
use foldhash::HashMap;
use header::PerfHeader;
use records::{PerfRecord, Visitor, kind};
use session::DataSession;
use simpleperf::Simpleperf;

use super::attachment::Attachment;
use crate::messages::{Result, Warning, WarningKind};
use crate::symbols::SavedIndex;
use crate::trace::joined::refuse_second_part;
use crate::trace::perf::data::header::PerfEvent;
use crate::trace::perf::dumps::ThreadDumps;
use crate::trace::source::{Feed, Flow, Source};
use crate::util::progress::Progress;

/// The magic, and the size of the header.
const FILE_START: &[u8] = b"PERFILE2\x68\0\0\0\0\0\0\0";

pub(crate) fn recognize(head: &[u8]) -> bool {
    head.starts_with(b"PERFILE2")
}

pub(crate) fn open(file: File) -> Box<dyn Source> {
    Box::new(move |feed: &mut Feed<'_>| {
        read(&file, Attachment::read(&file)?, feed).map(|()| Flow::End)
    })
}

/// Opens a recording whose attachment is at hand, and which is known to last this long.
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) fn open_with(file: File, attachment: Attachment, length_ns: u64) -> impl Source {
    let mut attachment = Some(attachment);
    move |feed: &mut Feed<'_>| {
        read(&file, attachment.take(), feed)?;
        feed.out.advance_to(length_ns);
        feed.out.emit(None, crate::trace::EventKind::Quiet);
        Ok(Flow::End)
    }
}

fn read(file: &File, attachment: Option<Attachment>, feed: &mut Feed<'_>) -> Result<()> {
    let has_attachment = attachment.is_some();
    let mut attachment = attachment.unwrap_or_default();
    let saved = Arc::new(SavedIndex::new(std::mem::take(&mut attachment.symbols)));
    feed.trace.saved_symbols.push(Arc::clone(&saved));
    let symbolizer = feed.symbolizer.with_saved(&[saved]);
    let mut header = PerfHeader::read(file)?;
    let data = header.data.clone();
    refuse_second_part(file, data.end, FILE_START)?;
    let is_unfinished = header.is_unfinished;
    let is_ours = header.is_ours;
    feed.trace.has_capped_samples |= header.is_ours;
    if header.is_ours {
        feed.out.emit(None, crate::trace::EventKind::AllTasks);
    }
    feed.trace.is_unwound |= attachment.unwound_stacks > 0;
    if let Some(text) = attachment.warning() {
        feed.warnings.add(WarningKind::MissingData, text);
    }
    if header.is_ours && !has_attachment {
        feed.warnings.add(
            WarningKind::Damaged,
            "The recording was cut off, as by a kill or a full disk. Its events were analysed, \
             but it has no symbols or command lines of its own.",
        );
    }
    let _task = feed.progress.task("Analysing", Some(data.end - data.start));
    if header.lacks_formats() {
        let mut survey = Survey {
            header: &header,
            samples: HashMap::default(),
        };
        records::walk(file, data.clone(), &Progress::default(), &mut survey)?;
        let samples = survey.samples;
        header.infer_formats(&samples);
    }
    let dumps = ThreadDumps::new(std::mem::take(&mut attachment.dumps));
    let mut decoder = DataDecoder::new(DataSession::new(
        header,
        &dumps,
        feed.trace,
        feed.out,
        &symbolizer,
    ));
    let cut_at = records::walk(file, data, feed.progress, &mut decoder)?;
    decoder.apply_until(u64::MAX);
    let lost = decoder.lost_events();
    let unreadable = decoder.unreadable;
    let simpleperf = decoder.session.header.simpleperf.as_ref();
    feed.warnings
        .extend(simpleperf.and_then(Simpleperf::loss_warning));
    decoder.session.finish(&attachment, feed.warnings);

    feed.trace.lost_events = feed.trace.lost_events.saturating_add(lost);
    let warnings = &mut *feed.warnings;
    if lost > 0 && is_ours {
        let text = format!(
            "The recorder lost {lost} events, so counts are too low. Record when the machine is \
             less busy."
        );
        warnings.add(WarningKind::LostEvents, text);
    } else if lost > 0 {
        warnings.add(WarningKind::LostEvents, super::lost_events_warning(lost));
    }
    if is_unfinished {
        warnings.add(
            WarningKind::Damaged,
            "The perf.data is cut short: perf was killed, or the copy is incomplete. Its whole \
             records were analysed, with the usual tracepoint layouts and no build ids. Rates may \
             be too low. Stop perf with Ctrl-C so that it can finish the file.",
        );
    } else if let Some(offset) = cut_at {
        let text = format!(
            "The perf.data is cut or damaged at byte {offset}. What came before was analysed; \
             rates may be too low."
        );
        warnings.push(Warning::new(WarningKind::Damaged, text).at_offset(offset));
    }
    if unreadable > 0 {
        warnings.add(
            WarningKind::Damaged,
            format!("{unreadable} damaged records of the perf.data were skipped."),
        );
    }
    Ok(())
}

/// Collects the first sample of each tracepoint.
struct Survey<'a> {
    header: &'a PerfHeader,
    samples: HashMap<u64, Vec<u8>>,
}

impl Visitor for Survey<'_> {
    fn record(&mut self, record: PerfRecord<'_>) {
        if record.kind == kind::SAMPLE
            && let Some(PerfEvent { attributes, .. }) = self.header.event_of_sample(record.body)
            && let (Some(id), Some(sample)) =
                (attributes.tracepoint_id(), attributes.sample(record.body))
        {
            self.samples
                .entry(id)
                .or_insert_with(|| sample.raw.to_vec());
        }
    }

    fn round_ended(&mut self) -> u64 {
        0
    }

    fn settled_until(&mut self, _: u64) {}
}
