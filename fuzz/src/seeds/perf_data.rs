//! Real recordings, cut down to a few records of each kind and written in each form of perf.data.

use std::collections::HashMap;

use ruzstd::encoding::{CompressionLevel, compress_to_vec};

const SAMPLE: u8 = 9;
/// Of each kind of record. Samples get four times as much.
const BYTES_PER_KIND: usize = 600;

fn words(words: &[usize]) -> Vec<u8> {
    words
        .iter()
        .flat_map(|&word| (word as u64).to_le_bytes())
        .collect()
}

fn record(kind: usize, body: &[u8]) -> Vec<u8> {
    [&words(&[kind | (8 + body.len()) << 48]), body].concat()
}

#[derive(Clone)]
pub struct Recording {
    /// Each event's attributes and ids.
    events: Vec<(Vec<u8>, Vec<u8>)>,
    /// The tracing data.
    pub formats: Vec<u8>,
    records: Vec<u8>,
}

impl Recording {
    pub fn cut_from(fixture: &str) -> Self {
        let file = super::unzipped(&format!("linux/{fixture}.perf.data.gz"));
        let word = |bytes: &[u8], at: usize| {
            u64::from_le_bytes(*bytes[at..].first_chunk().unwrap()) as usize
        };
        let section = |entry: &[u8]| &file[word(entry, 0)..][..word(entry, 8)];
        let events = section(&file[24..]).chunks(word(&file, 16)).map(|entry| {
            let (attributes, ids) = entry.split_at(entry.len() - 16);
            (attributes.to_vec(), section(ids).to_vec())
        });
        let mut data = section(&file[40..]);
        let mut records = Vec::new();
        let mut spent = HashMap::<u8, usize>::new();
        while !data.is_empty() {
            let record = data.split_off(..word(data, 0) >> 48).unwrap();
            let spent = spent.entry(record[0]).or_default();
            if *spent < BYTES_PER_KIND * if record[0] == SAMPLE { 4 } else { 1 } {
                *spent += record.len();
                records.extend_from_slice(record);
            }
        }
        // The tracing data is the first feature, if there is any.
        let tracing_data =
            String::from_utf8_lossy(section(&file[word(&file, 40) + word(&file, 48)..]));
        let is_read = |line: &&str| line.starts_with("ID: ") || line.starts_with("\tfield:");
        let formats = tracing_data.split("name: ").skip(1).flat_map(|format| {
            let lines = format.split_inclusive('\n');
            ["name: "]
                .into_iter()
                .chain(lines.clone().take(1))
                .chain(lines.filter(is_read))
        });
        Self {
            events: events.collect(),
            formats: formats.collect::<String>().into_bytes(),
            records,
        }
    }

    /// As `perf record -z` stores the records.
    pub fn compressed(self) -> Self {
        Self {
            records: record(
                81,
                &compress_to_vec(&self.records[..], CompressionLevel::Fastest),
            ),
            ..self
        }
    }

    pub fn as_pipe(&self) -> Vec<u8> {
        let events = self
            .events
            .iter()
            .flat_map(|(attributes, ids)| record(64, &[&attributes[..], ids].concat()));
        let formats = [
            record(66, &words(&[self.formats.len()])),
            self.formats.clone(),
        ]
        .concat();
        [
            b"PERFILE2".to_vec(),
            words(&[16]),
            events.collect(),
            formats,
            self.records.clone(),
        ]
        .concat()
    }

    pub fn as_file(&self) -> Vec<u8> {
        const HEADER_BYTES: usize = 104;
        let mut body = Vec::new();
        let mut entries = Vec::new();
        for (attributes, ids) in &self.events {
            entries.extend(
                [
                    &attributes[..],
                    &words(&[HEADER_BYTES + body.len(), ids.len()]),
                ]
                .concat(),
            );
            body.extend(ids);
        }
        let mut add = |bytes: &[u8]| {
            body.extend(bytes);
            words(&[HEADER_BYTES + body.len() - bytes.len(), bytes.len()])
        };
        let build_id = record(67, &[&[0xff; 4][..], &[7; 24], b"[vdso]\0\0"].concat());
        let features = [&self.formats[..], &build_id, b"\x08\0\0\0x86_64\0\0"].map(&mut add);
        let events = add(&entries);
        let data = add(&self.records);
        let sizes = [HEADER_BYTES, entries.len() / self.events.len()];
        let feature_bits = 1 << 1 | 1 << 2 | 1 << 6;
        let header = [
            b"PERFILE2".to_vec(),
            words(&sizes),
            events,
            data,
            words(&[0, 0, feature_bits, 0, 0, 0]),
        ];
        [header.concat(), body, features.concat()].concat()
    }
}

pub fn files() -> Vec<Vec<u8>> {
    let plain = Recording::cut_from("metronome");
    let mut killed = plain.as_file();
    // perf writes the size of the data last.
    killed[48..56].fill(0);
    let others =
        ["metronome-dwarf", "metronome-sched-record", "cpu-clock"].map(Recording::cut_from);
    let mut files = vec![
        plain.as_file(),
        plain.as_pipe(),
        killed,
        plain.compressed().as_pipe(),
    ];
    files.extend(others.iter().map(Recording::as_file));
    files
}
