//! Reads a profile, turning its ids and string indexes into ours.

use foldhash::HashMap;
use prost::Message;

use super::wire::{Value, Wire, WireError};
use super::{field, proto};
use crate::error::{Error, Result, invalid};
use crate::intern::StrId;
use crate::limits::{MAX_INLINE_DEPTH, MAX_STACK_DEPTH};
use crate::profile::{
    FrameKind, Function, FunctionId, Label, LabelsId, Line, Location, LocationId, Mapping, MappingId, Profile, Sample,
    ValueType,
};

/// What is wrong with a record. It is worded to follow the record's name.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Wire(#[from] WireError),
    #[error("has the id 0, which is reserved")]
    ZeroId,
    #[error("has the id {0}, which an earlier one has too")]
    RepeatedId(u64),
    #[error("refers to {0} {1}, which the profile does not have")]
    Dangling(&'static str, u64),
    #[error("has {0} values, but the profile has {1} sample types")]
    ValueCount(usize, usize),
    #[error("has more frames than the limit of {0}")]
    TooDeep(usize),
}

impl From<prost::DecodeError> for Fault {
    fn from(_: prost::DecodeError) -> Self {
        WireError::Malformed.into()
    }
}

fn damaged(record: impl std::fmt::Display, fault: Fault) -> Error {
    invalid!("the pprof profile is damaged: {record} {fault}. Copy or export it again")
}

fn record_name(number: Option<u64>) -> &'static str {
    match number {
        Some(field::SAMPLE) => "sample",
        Some(field::MAPPING) => "mapping",
        Some(field::LOCATION) => "location",
        Some(field::FUNCTION) => "function",
        Some(field::STRING) => "string",
        _ => "field",
    }
}

/// The rows that a file's ids stand for. Ids may be any 64-bit numbers, but are nearly always small.
#[derive(Default)]
struct Ids {
    small: Vec<u32>,
    large: HashMap<u64, u32>,
    count: u32,
}

impl Ids {
    const ABSENT: u32 = u32::MAX;

    fn for_records(count: usize) -> Self {
        Self { small: vec![Self::ABSENT; 2 * count + 1], ..Self::default() }
    }

    fn add(&mut self, id: u64) -> Result<(), Fault> {
        if id == 0 {
            return Err(Fault::ZeroId);
        }
        let row = match usize::try_from(id).ok().and_then(|id| self.small.get_mut(id)) {
            Some(row) => row,
            None => self.large.entry(id).or_insert(Self::ABSENT),
        };
        if std::mem::replace(row, self.count) != Self::ABSENT {
            return Err(Fault::RepeatedId(id));
        }
        self.count += 1;
        Ok(())
    }

    #[inline(always)]
    fn row(&self, id: u64) -> Option<u32> {
        let row = usize::try_from(id).ok().and_then(|id| self.small.get(id)).or_else(|| self.large.get(&id));
        row.copied().filter(|&row| row != Self::ABSENT)
    }
}

/// The top level of a profile, whose records may come in any order.
struct Outline<'a> {
    bytes: &'a [u8],
    /// The fields that are not tables.
    header: proto::Profile,
    /// By field number: how many records a table has, and the bytes from its first to its last.
    tables: [(usize, std::ops::Range<usize>); field::STRING as usize + 1],
}

impl<'a> Outline<'a> {
    fn new(bytes: &'a [u8]) -> Result<Self> {
        let mut outline = Self { bytes, header: proto::Profile::default(), tables: Default::default() };
        let mut wire = Wire(bytes);
        while !wire.is_empty() {
            let (start, number) = (bytes.len() - wire.0.len(), wire.peek_number());
            outline
                .add_field(&mut wire, start)
                .map_err(|fault| damaged(format_args!("the {} at byte {start}", record_name(number)), fault))?;
        }
        Ok(outline)
    }

    fn add_field(&mut self, wire: &mut Wire<'a>, start: usize) -> Result<(), Fault> {
        let field = wire.field()?;
        let end = self.bytes.len() - wire.0.len();
        match field {
            (number @ field::SAMPLE..=field::STRING, Value::Bytes(_)) => {
                let (count, span) = &mut self.tables[number as usize];
                *span = if *count == 0 { start..end } else { span.start..end };
                *count += 1;
            }
            _ => self.header.merge(&self.bytes[start..end])?,
        }
        Ok(())
    }

    fn count(&self, table: u64) -> usize {
        self.tables[table as usize].0
    }

    fn for_each(&self, table: u64, mut read: impl FnMut(&'a [u8]) -> Result<(), Fault>) -> Result<()> {
        let mut wire = Wire(&self.bytes[self.tables[table as usize].1.clone()]);
        let mut ordinal = 0;
        while let Ok((number, value)) = wire.field() {
            if let (true, Value::Bytes(record)) = (number == table, value) {
                ordinal += 1;
                read(record).map_err(|fault| damaged(format_args!("{} {ordinal}", record_name(Some(table))), fault))?;
            }
        }
        Ok(())
    }
}

#[derive(Default)]
struct Decoder {
    profile: Profile,
    strings: Vec<StrId>,
    mappings: Ids,
    functions: Ids,
    locations: Ids,
    // Reused from record to record.
    location: proto::Location,
    stack: Vec<LocationId>,
    values: Vec<i64>,
    labels: Vec<Label>,
}

/// Reads a profile that is not compressed.
pub(crate) fn read(bytes: &[u8]) -> Result<Profile> {
    let outline = Outline::new(bytes)?;
    let mut decoder = Decoder {
        mappings: Ids::for_records(outline.count(field::MAPPING)),
        functions: Ids::for_records(outline.count(field::FUNCTION)),
        locations: Ids::for_records(outline.count(field::LOCATION)),
        ..Decoder::default()
    };
    outline.for_each(field::STRING, |text| {
        decoder.strings.push(decoder.profile.code.strings.intern(&String::from_utf8_lossy(text)));
        Ok(())
    })?;
    decoder.header(&outline.header).map_err(|fault| damaged("the header", fault))?;
    if decoder.profile.sample_types.is_empty() {
        return Err(invalid!("the pprof profile has no sample types, so it measures nothing. Export it again"));
    }
    outline.for_each(field::MAPPING, |record| decoder.mapping(record))?;
    outline.for_each(field::FUNCTION, |record| decoder.function(record))?;
    outline.for_each(field::LOCATION, |record| decoder.location(record))?;
    outline.for_each(field::SAMPLE, |record| decoder.sample(record))?;
    Ok(decoder.profile)
}

impl Decoder {
    fn string(&self, index: i64) -> Result<StrId, Fault> {
        let id = usize::try_from(index).ok().and_then(|index| self.strings.get(index));
        id.copied().ok_or(Fault::Dangling("string", index as u64))
    }

    fn value_type(&self, message: &proto::ValueType) -> Result<ValueType, Fault> {
        Ok(ValueType { name: self.string(message.r#type)?, unit: self.string(message.unit)? })
    }

    fn header(&mut self, header: &proto::Profile) -> Result<(), Fault> {
        self.profile = Profile {
            sample_types: header.sample_type.iter().map(|kind| self.value_type(kind)).collect::<Result<_, _>>()?,
            default_sample_type: self.string(header.default_sample_type)?,
            period_type: header.period_type.as_ref().map(|kind| self.value_type(kind)).transpose()?,
            period: header.period,
            time_ns: header.time_nanos,
            duration_ns: header.duration_nanos,
            comments: header.comment.iter().map(|&index| self.string(index)).collect::<Result<_, _>>()?,
            doc_url: self.string(header.doc_url)?,
            drop_frames: self.string(header.drop_frames)?,
            keep_frames: self.string(header.keep_frames)?,
            ..std::mem::take(&mut self.profile)
        };
        Ok(())
    }

    fn mapping(&mut self, record: &[u8]) -> Result<(), Fault> {
        let message = proto::Mapping::decode(record)?;
        self.mappings.add(message.id)?;
        self.profile.code.add_mapping(Mapping {
            start: message.memory_start,
            limit: message.memory_limit,
            offset: message.file_offset,
            path: self.string(message.filename)?,
            build_id: self.string(message.build_id)?,
            has_functions: message.has_functions,
            has_filenames: message.has_filenames,
            has_line_numbers: message.has_line_numbers,
            has_inline_frames: message.has_inline_frames,
        });
        Ok(())
    }

    fn function(&mut self, record: &[u8]) -> Result<(), Fault> {
        let message = proto::Function::decode(record)?;
        self.functions.add(message.id)?;
        self.profile.code.add_function(Function {
            name: self.string(message.name)?,
            system_name: self.string(message.system_name)?,
            file: self.string(message.filename)?,
            start_line: message.start_line,
            kind: match message.kind() {
                proto::FrameKind::Code => FrameKind::Code,
                proto::FrameKind::Thread => FrameKind::Thread,
                proto::FrameKind::Process => FrameKind::Process,
                proto::FrameKind::Interrupt => FrameKind::Interrupt,
                proto::FrameKind::Wakes => FrameKind::Wakes,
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
        let mut location = Location {
            // pprof accepts the id of a mapping that is not there, so profiles with one exist.
            mapping: self.mappings.row(message.mapping_id).map(MappingId),
            address: message.address.wrapping_add(message.precedes_return_address.into()),
            is_folded: message.is_folded,
            is_return_address: message.precedes_return_address,
            ..Location::default()
        };
        for line in &message.line {
            let function = self.functions.row(line.function_id).ok_or(Fault::Dangling("function", line.function_id))?;
            location.lines.push(Line { function: FunctionId(function), line: line.line, column: line.column });
        }
        self.profile.code.add_location(location);
        Ok(())
    }

    fn label(&self, record: &[u8]) -> Result<Label, Fault> {
        let message = proto::Label::decode(record)?;
        Ok(Label {
            key: self.string(message.key)?,
            text: self.string(message.str)?,
            number: message.num,
            unit: self.string(message.num_unit)?,
        })
    }

    fn sample(&mut self, record: &[u8]) -> Result<(), Fault> {
        self.stack.clear();
        self.values.clear();
        self.labels.clear();
        let mut wire = Wire(record);
        while !wire.is_empty() {
            match wire.field()? {
                (field::SAMPLE_LOCATION, ids) => ids.for_each_number(|id| {
                    let Some(row) = self.locations.row(id) else { return Err(Fault::Dangling("location", id)) };
                    self.stack.push(LocationId(row));
                    Ok(())
                })?,
                (field::SAMPLE_VALUE, values) => values.for_each_number(|value| {
                    self.values.push(value as i64);
                    Ok::<_, Fault>(())
                })?,
                (field::SAMPLE_LABEL, Value::Bytes(label)) => self.labels.push(self.label(label)?),
                _ => {}
            }
        }
        if self.values.len() != self.profile.sample_types.len() {
            return Err(Fault::ValueCount(self.values.len(), self.profile.sample_types.len()));
        }
        if self.stack.len() > MAX_STACK_DEPTH {
            return Err(Fault::TooDeep(MAX_STACK_DEPTH));
        }
        let labels = LabelsId(self.profile.labels.intern(&self.labels));
        self.profile.samples.push(Sample { stack: &self.stack, values: &self.values, labels });
        Ok(())
    }
}
