//! Reads a profile, turning its ids and string indexes into ours.

use prost::Message;

use super::records::{Fault, Ids, Outline, damaged};
use super::{field, proto};
use crate::messages::{Error, ErrorKind, Result};
use crate::profile::code::{
    Code, FrameKind, FunctionId, FunctionRow, LineRow, LocationId, LocationRow, MappingId,
    MappingRow,
};
use crate::profile::labels::{LabelRow, LabelsId};
use crate::profile::model::{Header, Profile, SampleTypeRow};
use crate::profile::samples::{Sample, Samples, Wakers};
use crate::util::intern::{Slices, StrId};
use crate::util::limits::{MAX_INLINE_DEPTH, MAX_STACK_DEPTH};
use crate::util::parallel::in_parts;
use crate::util::protobuf::{Value, Wire};

#[derive(Default)]
struct ProfileDecoder {
    header: Header,
    code: Code,
    strings: Vec<StrId>,
    mappings: Ids,
    functions: Ids,
    locations: Ids,
    /// Reused from record to record.
    location: proto::Location,
}

/// The samples that one thread has read.
#[derive(Default)]
struct SampleBatch {
    samples: Samples,
    label_sets: Slices<LabelRow>,
    // Reused from sample to sample.
    stack: Vec<LocationId>,
    values: Vec<i64>,
    labels: Vec<LabelRow>,
}

/// Reads a profile that is not compressed.
pub(crate) fn read(bytes: &[u8]) -> Result<Profile> {
    let outline = Outline::new(bytes)?;
    let mut decoder = ProfileDecoder {
        mappings: Ids::for_records(outline.count(field::MAPPING)),
        functions: Ids::for_records(outline.count(field::FUNCTION)),
        locations: Ids::for_records(outline.count(field::LOCATION)),
        ..ProfileDecoder::default()
    };
    outline.for_each(field::STRING, |text| {
        let id = decoder.code.strings.intern(&String::from_utf8_lossy(text));
        decoder.strings.push(id);
        Ok(())
    })?;
    decoder
        .header(&outline.header)
        .map_err(|fault| damaged("the header", fault))?;
    if decoder.header.sample_types.is_empty() {
        return Err(Error::new(
            ErrorKind::Damaged,
            "the pprof profile has no sample types, so it measures nothing. Export it again",
        ));
    }
    outline.for_each(field::MAPPING, |record| decoder.mapping(record))?;
    outline.for_each(field::FUNCTION, |record| decoder.function(record))?;
    outline.for_each(field::LOCATION, |record| decoder.location(record))?;
    let parts = in_parts(outline.count(field::SAMPLE), |rows| {
        let mut part = SampleBatch::default();
        outline
            .for_some(field::SAMPLE, rows, |record| {
                decoder.sample(record, &mut part)
            })
            .map(|()| part)
    });
    let mut samples = Samples::default();
    let mut labels = Slices::default();
    for part in parts {
        let mut part = part?;
        let ids: Vec<_> = part
            .label_sets
            .iter()
            .map(|set| labels.intern(set))
            .collect();
        part.samples.relabel(|set| LabelsId(ids[set.index()]));
        samples.append(part.samples);
    }
    let is_warning = |comment: &StrId| decoder.code.strings[*comment].starts_with("Warning: ");
    decoder.header.caveats = decoder
        .header
        .comments
        .iter()
        .copied()
        .filter(is_warning)
        .collect();
    Ok(Profile::new(decoder.header, decoder.code, samples, labels).split_at_joints())
}

impl ProfileDecoder {
    fn string(&self, index: i64) -> Result<StrId, Fault> {
        let id = usize::try_from(index)
            .ok()
            .and_then(|index| self.strings.get(index));
        id.copied().ok_or(Fault::Dangling("string", index as u64))
    }

    fn value_type(&self, message: &proto::ValueType) -> Result<SampleTypeRow, Fault> {
        Ok(SampleTypeRow {
            name: self.string(message.r#type)?,
            unit: self.string(message.unit)?,
        })
    }

    fn header(&mut self, header: &proto::Profile) -> Result<(), Fault> {
        self.header = Header {
            sample_types: header
                .sample_type
                .iter()
                .map(|kind| self.value_type(kind))
                .collect::<Result<_, _>>()?,
            default_sample_type: self.string(header.default_sample_type)?,
            period_type: header
                .period_type
                .as_ref()
                .map(|kind| self.value_type(kind))
                .transpose()?,
            period: header.period,
            time_ns: header.time_nanos,
            duration_ns: header.duration_nanos,
            comments: header
                .comment
                .iter()
                .map(|&index| self.string(index))
                .collect::<Result<_, _>>()?,
            doc_url: self.string(header.doc_url)?,
            drop_frames: self.string(header.drop_frames)?,
            keep_frames: self.string(header.keep_frames)?,
            ..Header::default()
        };
        Ok(())
    }

    fn mapping(&mut self, record: &[u8]) -> Result<(), Fault> {
        let message = proto::Mapping::decode(record)?;
        self.mappings.add(message.id)?;
        self.code.add_mapping(MappingRow {
            start: message.memory_start,
            limit: message.memory_limit,
            offset: message.file_offset,
            path: self.string(message.filename)?,
            build_id: self.string(message.build_id)?,
            has_functions: message.has_functions,
            has_filenames: message.has_filenames,
            has_line_numbers: message.has_line_numbers,
            has_inline_frames: message.has_inline_frames,
            ..MappingRow::default()
        });
        Ok(())
    }

    fn function(&mut self, record: &[u8]) -> Result<(), Fault> {
        let message = proto::Function::decode(record)?;
        self.functions.add(message.id)?;
        self.code.add_function(FunctionRow {
            name: self.string(message.name)?,
            system_name: self.string(message.system_name)?,
            file: self.string(message.filename)?,
            start_line: message.start_line,
            kind: match message.kind() {
                proto::FrameKind::Code => FrameKind::Code,
                proto::FrameKind::Thread => FrameKind::Thread,
                proto::FrameKind::Process => FrameKind::Process,
                proto::FrameKind::Interrupt => FrameKind::Interrupt,
                proto::FrameKind::Wakes => FrameKind::Joint,
            },
        });
        Ok(())
    }

    fn location(&mut self, record: &[u8]) -> Result<(), Fault> {
        // Checked on the wire too, as two bytes there become a line of 24 in memory.
        if record.len() > MAX_INLINE_DEPTH * 64 {
            return Err(Fault::TooDeep(MAX_INLINE_DEPTH));
        }
        self.location.clear();
        self.location.merge(record)?;
        let message = &self.location;
        if message.line.len() > MAX_INLINE_DEPTH {
            return Err(Fault::TooDeep(MAX_INLINE_DEPTH));
        }
        self.locations.add(message.id)?;
        let mut location = LocationRow {
            // pprof accepts the id of a mapping that is not there, so profiles with one exist.
            mapping: self.mappings.row(message.mapping_id).map(MappingId),
            address: message
                .address
                .wrapping_add(message.precedes_return_address.into()),
            is_folded: message.is_folded,
            is_return_address: message.precedes_return_address,
            ..LocationRow::default()
        };
        for line in &message.line {
            let function = self
                .functions
                .row(line.function_id)
                .ok_or(Fault::Dangling("function", line.function_id))?;
            location.lines.push(LineRow {
                function: FunctionId(function),
                line: line.line,
                column: line.column,
            });
        }
        self.code.add_location(location);
        Ok(())
    }

    fn label(&self, record: &[u8]) -> Result<LabelRow, Fault> {
        let message = proto::Label::decode(record)?;
        Ok(LabelRow {
            key: self.string(message.key)?,
            text: self.string(message.str)?,
            number: message.num,
            unit: self.string(message.num_unit)?,
        })
    }

    fn sample(&self, record: &[u8], part: &mut SampleBatch) -> Result<(), Fault> {
        part.stack.clear();
        part.values.clear();
        part.labels.clear();
        let mut wire = Wire(record);
        while !wire.is_empty() {
            match wire.field()? {
                (field::SAMPLE_LOCATION, ids) => ids.for_each_number(|id| {
                    let Some(row) = self.locations.row(id) else {
                        return Err(Fault::Dangling("location", id));
                    };
                    part.stack.push(LocationId(row));
                    Ok(())
                })?,
                (field::SAMPLE_VALUE, values) => values.for_each_number(|value| {
                    part.values.push(value as i64);
                    Ok::<_, Fault>(())
                })?,
                (field::SAMPLE_LABEL, Value::Bytes(label)) => part.labels.push(self.label(label)?),
                _ => {}
            }
        }
        if part.values.len() != self.header.sample_types.len() {
            return Err(Fault::ValueCount(
                part.values.len(),
                self.header.sample_types.len(),
            ));
        }
        if part.stack.len() > MAX_STACK_DEPTH {
            return Err(Fault::TooDeep(MAX_STACK_DEPTH));
        }
        let labels = LabelsId(part.label_sets.intern(&part.labels));
        part.samples.push(Sample {
            stack: &part.stack,
            wakers: Wakers::default(),
            values: &part.values,
            labels,
        });
        Ok(())
    }
}
