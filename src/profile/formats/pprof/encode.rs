//! Writes a profile, one record at a time.

use std::io::{self, Write};

use prost::Message;

use super::{field, proto};
use crate::profile::code::{FrameKind, FunctionRow, LocationRow, MappingId, MappingRow};
use crate::profile::formats::folded::FOLDED_JOINT;
use crate::profile::layer::Layer;
use crate::profile::model::{Profile, SampleTypeRow};
use crate::util::intern::StrId;

/// Numbers rows from 1 as they are first asked for, so that only those in use are written. The
/// tables of a system-wide profile also hold the names and paths of processes that were filtered
/// out.
struct Numbering {
    numbers: Vec<u32>,
    rows: Vec<usize>,
}

impl Numbering {
    fn new(row_count: usize) -> Self {
        Self {
            numbers: vec![0; row_count],
            rows: Vec::new(),
        }
    }

    fn number(&mut self, row: usize) -> u64 {
        if self.numbers[row] == 0 {
            self.rows.push(row);
            self.numbers[row] = self.rows.len() as u32;
        }
        self.numbers[row].into()
    }

    fn keep_all(&mut self) {
        for row in 0..self.numbers.len() {
            self.number(row);
        }
    }

    fn take(&mut self) -> impl Iterator<Item = (u64, usize)> + use<> {
        (1..).zip(std::mem::take(&mut self.rows))
    }
}

struct Encoder<'a> {
    out: &'a mut dyn Write,
    buffer: Vec<u8>,
    strings: Numbering,
    mappings: Numbering,
    functions: Numbering,
    locations: Numbering,
}

impl Profile {
    /// Writes the profile in pprof's format, uncompressed.
    ///
    /// # Errors
    ///
    /// If `out` fails.
    pub fn write_pprof(&self, out: &mut dyn Write) -> io::Result<()> {
        encode(&self.flattened(FOLDED_JOINT), out)
    }
}

fn encode(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let code = &profile.code;
    let mut encoder = Encoder {
        out,
        buffer: Vec::new(),
        strings: Numbering::new(code.strings.len()),
        mappings: Numbering::new(code.mappings.len()),
        functions: Numbering::new(code.functions.len()),
        locations: Numbering::new(code.locations.len()),
    };
    encoder.string(StrId::default());
    if profile.header.is_system_wide {
        if let Some(mapping) = busiest_program(profile) {
            encoder.mappings.number(mapping.index());
        }
    } else {
        encoder.mappings.keep_all();
        encoder.functions.keep_all();
        encoder.locations.keep_all();
    }
    encoder.header(profile)?;
    encoder.samples(profile)?;
    for (id, row) in encoder.locations.take() {
        encoder.location(id, &code.locations[row])?;
    }
    for (id, row) in encoder.functions.take() {
        encoder.function(id, &code.functions[row])?;
    }
    for (id, row) in encoder.mappings.take() {
        encoder.mapping(id, &code.mappings[row])?;
    }
    let string_table = encoder
        .strings
        .take()
        .map(|(_, row)| code.strings[StrId::new(row)].into())
        .collect();
    encoder.out.write_all(
        &proto::Profile {
            string_table,
            ..proto::Profile::default()
        }
        .encode_to_vec(),
    )
}

/// Readers name a profile after its first mapping, which would otherwise always be the kernel.
fn busiest_program(profile: &Profile) -> Option<MappingId> {
    let code = &profile.code;
    let heaviest = profile
        .samples
        .iter()
        .max_by_key(|sample| sample.values.first())?;
    let mut own_code = heaviest
        .stack
        .iter()
        .rev()
        .filter(|&&location| code.layer(location) == Layer::Application);
    own_code.find_map(|&location| code.locations[location].mapping)
}

impl Encoder<'_> {
    fn record(&mut self, table: u64, message: &impl Message) -> io::Result<()> {
        self.buffer.clear();
        self.buffer.push(
            (table << crate::util::protobuf::KIND_BITS | crate::util::protobuf::LENGTH_DELIMITED)
                as u8,
        );
        message.encode_length_delimited(&mut self.buffer)?;
        self.out.write_all(&self.buffer)
    }

    fn string(&mut self, id: StrId) -> i64 {
        self.strings.number(id.index()) as i64 - 1
    }

    fn value_type(&mut self, kind: SampleTypeRow) -> proto::ValueType {
        proto::ValueType {
            r#type: self.string(kind.name),
            unit: self.string(kind.unit),
        }
    }

    fn header(&mut self, profile: &Profile) -> io::Result<()> {
        let header = proto::Profile {
            sample_type: profile
                .header
                .sample_types
                .iter()
                .map(|&kind| self.value_type(kind))
                .collect(),
            drop_frames: self.string(profile.header.drop_frames),
            keep_frames: self.string(profile.header.keep_frames),
            time_nanos: profile.header.time_ns,
            duration_nanos: profile.header.duration_ns,
            period_type: profile.header.period_type.map(|kind| self.value_type(kind)),
            period: profile.header.period,
            comment: profile
                .header
                .comments
                .iter()
                .map(|&comment| self.string(comment))
                .collect(),
            default_sample_type: self.string(profile.header.default_sample_type),
            doc_url: self.string(profile.header.doc_url),
            ..proto::Profile::default()
        };
        self.out.write_all(&header.encode_to_vec())
    }

    fn samples(&mut self, profile: &Profile) -> io::Result<()> {
        let mut message = proto::Sample::default();
        for sample in profile.samples.iter() {
            message.clear();
            message.location_id.extend(
                sample
                    .stack
                    .iter()
                    .map(|location| self.locations.number(location.index())),
            );
            message.value.extend(sample.values);
            message
                .label
                .extend(
                    profile
                        .labels
                        .get(sample.labels.0)
                        .iter()
                        .map(|label| proto::Label {
                            key: self.string(label.key),
                            str: self.string(label.text),
                            num: label.number,
                            num_unit: self.string(label.unit),
                        }),
                );
            self.record(field::SAMPLE, &message)?;
        }
        Ok(())
    }

    fn location(&mut self, id: u64, location: &LocationRow) -> io::Result<()> {
        let lines = location.lines.iter().map(|line| proto::Line {
            function_id: self.functions.number(line.function.index()),
            line: line.line,
            column: line.column,
        });
        let message = proto::Location {
            id,
            line: lines.collect(),
            mapping_id: location
                .mapping
                .map_or(0, |mapping| self.mappings.number(mapping.index())),
            address: location
                .address
                .wrapping_sub(location.is_return_address.into()),
            is_folded: location.is_folded,
            precedes_return_address: location.is_return_address,
        };
        self.record(field::LOCATION, &message)
    }

    fn function(&mut self, id: u64, function: &FunctionRow) -> io::Result<()> {
        let kind = match function.kind {
            FrameKind::Code => proto::FrameKind::Code,
            FrameKind::Thread => proto::FrameKind::Thread,
            FrameKind::Process => proto::FrameKind::Process,
            FrameKind::Interrupt => proto::FrameKind::Interrupt,
            FrameKind::Joint => proto::FrameKind::Wakes,
        };
        let message = proto::Function {
            id,
            name: self.string(function.name),
            system_name: self.string(function.system_name),
            filename: self.string(function.file),
            start_line: function.start_line,
            kind: kind.into(),
        };
        self.record(field::FUNCTION, &message)
    }

    fn mapping(&mut self, id: u64, mapping: &MappingRow) -> io::Result<()> {
        let message = proto::Mapping {
            id,
            memory_start: mapping.start,
            memory_limit: mapping.limit,
            file_offset: mapping.offset,
            filename: self.string(mapping.path),
            build_id: self.string(mapping.build_id),
            has_functions: mapping.has_functions,
            has_filenames: mapping.has_filenames,
            has_line_numbers: mapping.has_line_numbers,
            has_inline_frames: mapping.has_inline_frames,
        };
        self.record(field::MAPPING, &message)
    }
}
