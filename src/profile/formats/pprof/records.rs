//! Finds the records of a profile and the rows that their ids stand for, and words their faults.

use std::ops::Range;

use foldhash::HashMap;
use prost::Message;

use super::{field, proto};
use crate::messages::{Error, ErrorKind, Result};
use crate::util::protobuf::{Value, Wire, WireError};

/// What is wrong with a record. It is worded to follow the record's name.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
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

pub(crate) fn damaged(record: impl std::fmt::Display, fault: Fault) -> Error {
    if matches!(fault, Fault::TooDeep(_)) {
        return Error::new(
            ErrorKind::TooLarge,
            format!("{record} of the pprof profile {fault}"),
        );
    }
    Error::new(
        ErrorKind::Damaged,
        format!("the pprof profile is damaged: {record} {fault}. Copy or export it again"),
    )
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

/// The rows that a file's ids stand for. Ids may be any 64-bit numbers, but are nearly always
/// small.
#[derive(Default)]
pub(crate) struct Ids {
    small: Vec<u32>,
    large: HashMap<u64, u32>,
    count: u32,
}

impl Ids {
    const ABSENT: u32 = u32::MAX;

    pub fn for_records(count: usize) -> Self {
        Self {
            small: vec![Self::ABSENT; 2 * count + 1],
            ..Self::default()
        }
    }

    pub fn add(&mut self, id: u64) -> Result<(), Fault> {
        if id == 0 {
            return Err(Fault::ZeroId);
        }
        let row = match usize::try_from(id)
            .ok()
            .and_then(|id| self.small.get_mut(id))
        {
            Some(row) => row,
            None => self.large.entry(id).or_insert(Self::ABSENT),
        };
        if std::mem::replace(row, self.count) != Self::ABSENT {
            return Err(Fault::RepeatedId(id));
        }
        self.count += 1;
        Ok(())
    }

    pub fn row(&self, id: u64) -> Option<u32> {
        let row = usize::try_from(id)
            .ok()
            .and_then(|id| self.small.get(id))
            .or_else(|| self.large.get(&id));
        row.copied().filter(|&row| row != Self::ABSENT)
    }
}

const RECORDS_PER_MARK: usize = 1_024;

#[derive(Default)]
struct RecordPlaces {
    count: usize,
    /// Where every [`RECORDS_PER_MARK`]th record starts, so that threads can each read a part.
    marks: Vec<usize>,
}

/// The top level of a profile, whose records may come in any order.
pub(crate) struct Outline<'a> {
    bytes: &'a [u8],
    /// The fields that are not tables.
    pub header: proto::Profile,
    /// By field number.
    tables: [RecordPlaces; field::STRING as usize + 1],
}

impl<'a> Outline<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        let mut outline = Self {
            bytes,
            header: proto::Profile::default(),
            tables: Default::default(),
        };
        let mut wire = Wire(bytes);
        while !wire.is_empty() {
            let start = bytes.len() - wire.0.len();
            let number = wire.peek_number();
            outline.add_field(&mut wire, start).map_err(|fault| {
                let record = format_args!("the {} at byte {start}", record_name(number));
                damaged(record, fault).at_offset(start as u64)
            })?;
        }
        Ok(outline)
    }

    fn add_field(&mut self, wire: &mut Wire<'a>, start: usize) -> Result<(), Fault> {
        let field = wire.field()?;
        let end = self.bytes.len() - wire.0.len();
        match field {
            (number @ field::SAMPLE..=field::STRING, Value::Bytes(_)) => {
                let table = &mut self.tables[number as usize];
                table.marks.extend(
                    table
                        .count
                        .is_multiple_of(RECORDS_PER_MARK)
                        .then_some(start),
                );
                table.count += 1;
            }
            _ => self.header.merge(&self.bytes[start..end])?,
        }
        Ok(())
    }

    pub fn count(&self, table: u64) -> usize {
        self.tables[table as usize].count
    }

    pub fn for_each(
        &self,
        table: u64,
        read: impl FnMut(&'a [u8]) -> Result<(), Fault>,
    ) -> Result<()> {
        self.for_some(table, 0..self.count(table), read)
    }

    /// Reads a table's records with these indexes.
    pub fn for_some(
        &self,
        table: u64,
        rows: Range<usize>,
        mut read: impl FnMut(&'a [u8]) -> Result<(), Fault>,
    ) -> Result<()> {
        let Some(&start) = self.tables[table as usize]
            .marks
            .get(rows.start / RECORDS_PER_MARK)
        else {
            return Ok(());
        };
        let mut wire = Wire(&self.bytes[start..]);
        let mut row = rows.start - rows.start % RECORDS_PER_MARK;
        while row < rows.end {
            let offset = self.bytes.len() - wire.0.len();
            let Ok((number, value)) = wire.field() else {
                break;
            };
            if let (true, Value::Bytes(record)) = (number == table, value) {
                row += 1;
                if row > rows.start {
                    read(record).map_err(|fault| {
                        damaged(format_args!("{} {row}", record_name(Some(table))), fault)
                            .at_offset(offset as u64)
                    })?;
                }
            }
        }
        Ok(())
    }
}
