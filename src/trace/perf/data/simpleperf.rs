//! What Android's simpleperf adds to a perf.data: records and sections of its own, with symbols.
//!
//! Its records of joined call chains need no reading, as it has put those chains into the samples.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::records::{self, SIMPLEPERF_KINDS};
use super::sample::Attributes;
use crate::messages::{Warning, WarningKind};
use crate::profile::{Code, LINUX_KERNEL, LocationId};
use crate::symbols::{FrameWriter, Kallsyms, SymbolFrame, SymbolTable, SymbolTableBuilder};
use crate::trace::address_spaces::Image;
use crate::trace::bytes::{Cursor, Fields};
use crate::util::limits::MAX_RECORD_BYTES;
use crate::util::protobuf::{Value, Wire};
use crate::util::text::grouped;

pub(super) const ADVICE: &str = "Record with `simpleperf record -a -g -e \
    sched:sched_switch,sched:sched_waking,sched:sched_wakeup_new,power:cpu_idle`, or with Perfetto.";
/// What perf calls the same thing.
pub(super) const OFF_CPU_EVENT: &str = "offcpu-time";

pub(super) const FIRST_KIND: u32 = SIMPLEPERF_KINDS.start;
const KERNEL_SYMBOLS: u32 = FIRST_KIND + 1;
const OLD_FILE: u32 = FIRST_KIND + 2;
const OLD_SYMBOL: u32 = FIRST_KIND + 3;
const PIECE: u32 = FIRST_KIND + 4;
const END_OF_PIECES: u32 = FIRST_KIND + 5;
const EVENT_IDS: u32 = FIRST_KIND + 6;
const TRACING_DATA: u32 = FIRST_KIND + 9;

const FILES: u64 = 128;
const SETTINGS: u64 = 129;
const FILES_AS_PROTOBUF: u64 = 132;
pub(super) const FEATURES: [u64; 3] = [FILES, SETTINGS, FILES_AS_PROTOBUF];

/// Android's dynamic linker has this before each of its symbols, the mangled ones too.
const LINKER_PREFIX: &str = "__dl_";

/// The kinds of file that have symbols.
mod file_kind {
    pub const KERNEL_MODULE: u64 = 1;
    pub const ELF: u64 = 2;
    pub const DEX: u64 = 3;
    /// A JIT's `perf-PID.map`, which names code in memory that has no file.
    pub const SYMBOL_MAP: u64 = 4;
}

/// The symbols of one file that the recording's stacks reach.
#[derive(Debug, Default)]
struct SymbolFile {
    kind: u64,
    /// Where its code starts among its symbols' addresses, and that place's offset in the file.
    code_address: u64,
    code_offset: Option<u64>,
    symbols: SymbolTableBuilder,
}

#[derive(Debug, Default)]
pub(super) struct Simpleperf {
    /// By path.
    files: HashMap<String, SymbolFile>,
    /// The oldest recordings give a file a number, and then its symbols one by one.
    paths_by_number: HashMap<u64, String>,
    kallsyms: Option<Arc<Kallsyms>>,
    kernel_modules: Vec<(Range<u64>, String)>,
    settings: HashMap<String, String>,
    /// The start of a record that is too long for one.
    pieces: Vec<u8>,
}

/// What a record says that perf would have in its header.
pub(super) enum ForHeader {
    Nothing,
    TracingData(Vec<u8>),
    /// Ids of samples, each with the number of its event.
    EventIds(Vec<(u64, usize)>),
}

impl Simpleperf {
    /// `None` if the record is damaged.
    pub fn add_record(&mut self, kind: u32, body: &[u8]) -> Option<ForHeader> {
        let mut fields = Cursor(body);
        match kind {
            PIECE if self.pieces.len() > MAX_RECORD_BYTES => return None,
            PIECE => self.pieces.extend_from_slice(body),
            END_OF_PIECES => {
                let whole = std::mem::take(&mut self.pieces);
                let (record, _) = records::split(&whole).ok()??;
                // Pieces within pieces would recurse without a bound.
                if matches!(record.kind, PIECE | END_OF_PIECES) {
                    return None;
                }
                return self.add_record(record.kind, record.body);
            }
            KERNEL_SYMBOLS => {
                let text = String::from_utf8_lossy(sized(&mut fields)?);
                self.kallsyms = Kallsyms::parse(&text).map(Arc::new);
            }
            TRACING_DATA => return Some(ForHeader::TracingData(sized(&mut fields)?.to_vec())),
            EVENT_IDS => {
                let count = fields.u64()?;
                let ids = (0..count).map(|_| {
                    let event = fields.u64()? as usize;
                    Some((fields.u64()?, event))
                });
                return ids.collect::<Option<_>>().map(ForHeader::EventIds);
            }
            OLD_FILE => {
                let kind = fields.u64()?;
                let number = fields.u64()?;
                let code_address = fields.u64()?;
                let path = fields.text()?;
                self.paths_by_number.insert(number, path.clone());
                self.files.insert(
                    path,
                    SymbolFile {
                        kind,
                        code_address,
                        ..SymbolFile::default()
                    },
                );
            }
            OLD_SYMBOL => {
                let start = fields.u64()?;
                let size = fields.u64()?;
                let file = self
                    .files
                    .get_mut(self.paths_by_number.get(&fields.u64()?)?)?;
                file.symbols.push(start, size, 0, &fields.text()?);
            }
            _ => {}
        }
        Some(ForHeader::Nothing)
    }

    pub fn add_feature(&mut self, feature: u64, bytes: &[u8]) {
        let mut rest = Cursor(bytes);
        if feature == SETTINGS {
            self.settings
                .extend(std::iter::from_fn(|| Some((rest.text()?, rest.text()?))));
            return;
        }
        let parse = if feature == FILES {
            parse_file
        } else {
            parse_protobuf_file
        };
        self.files
            .extend(std::iter::from_fn(|| sized(&mut rest)).filter_map(parse));
    }

    pub fn add_kernel_module(&mut self, image: &Image) {
        self.kernel_modules
            .push((image.start..image.end, image.file.path.clone()));
    }

    /// simpleperf drops samples that it is too slow for, and says so only in its statistics.
    pub fn loss_warning(&self) -> Option<Warning> {
        let statistics = self.settings.get("record_stat")?;
        let count = |key: &str| {
            let mut values = statistics
                .split(',')
                .filter_map(|pair| pair.split_once('='));
            values
                .find(|&(name, _)| name == key)
                .and_then(|(_, value)| value.parse::<u64>().ok())
                .unwrap_or(0)
        };
        let lost = Some(count("userspace_lost_samples")).filter(|&lost| lost > 0)?;
        let text = format!(
            "simpleperf lost {} of {} samples, so counts are too low. Record at a lower frequency, or with a larger --user-buffer-size.",
            grouped(lost),
            grouped(lost.saturating_add(count("sample_record_count")))
        );
        Some(Warning::new(WarningKind::LostEvents, text))
    }

    pub fn kernel_symbols(&self) -> Option<Arc<Kallsyms>> {
        self.kallsyms.clone()
    }

    /// The events are listed as lines such as `sched:sched_switch,2,91`.
    pub fn event_name(&self, attributes: &Attributes) -> Option<&str> {
        let (kind, config) = attributes.identity();
        let end = format!(",{kind},{config}");
        let mut lines = self.settings.get("event_type_info")?.lines();
        let name = lines.find_map(|line| line.strip_suffix(&end))?;
        let is_off_cpu = name == "sched:sched_switch"
            && self
                .settings
                .get("trace_offcpu")
                .is_some_and(|value| value == "true");
        Some(if is_off_cpu { OFF_CPU_EVENT } else { name })
    }

    /// Gives their functions to the locations from this one on.
    pub fn name_locations(self, code: &mut Code, first: usize) {
        let files = self.files.into_iter().map(|(path, mut file)| {
            let table = std::mem::take(&mut file.symbols).finish();
            (path, (file, table))
        });
        let files: HashMap<String, (SymbolFile, SymbolTable)> = files.collect();
        let in_file = |path: &str, address: u64, start: u64, offset: u64| {
            let (file, table) = files.get(path)?;
            // The symbols of code that Java's runtime has compiled have the addresses themselves.
            let found = table.find(file.symbol_address(address, start, offset));
            let (name, _) = found.or_else(|| table.find(address))?;
            Some(name.strip_prefix(LINKER_PREFIX).unwrap_or(name))
        };
        let in_kernel_module = |address: u64| {
            let mut modules = self.kernel_modules.iter();
            let (addresses, path) = modules.find(|(addresses, _)| addresses.contains(&address))?;
            in_file(path, address, addresses.start, 0)
        };
        // The maps of two processes may both have an address, and then it is not known whose it is.
        let in_symbol_map = |address: u64| {
            let maps = files
                .values()
                .filter(|(file, _)| file.kind == file_kind::SYMBOL_MAP);
            let mut names = maps.filter_map(|(_, table)| Some(table.find(address)?.0));
            names
                .next()
                .filter(|&name| names.all(|other| other == name))
        };
        // simpleperf has moved each return address back into its call already.
        let name_of = |id: LocationId| {
            let address = code.location(id).address();
            let mapping = code.location(id).mapping()?;
            let name = in_file(mapping.path, address, mapping.start, mapping.offset);
            match name {
                Some(_) => name,
                None if mapping.path == LINUX_KERNEL => in_kernel_module(address)
                    .or_else(|| self.kallsyms.as_ref()?.function_at(address)),
                None => in_symbol_map(address),
            }
        };
        let locations = (first..code.locations.len()).map(LocationId::new);
        let names: Vec<_> = locations
            .filter_map(|id| Some((id, name_of(id)?)))
            .collect();
        let mut writer = FrameWriter::new(code);
        for (id, name) in names {
            writer.set_frames(id, &[SymbolFrame::named(name)]);
        }
    }
}

impl SymbolFile {
    /// What its symbols call an address in a mapping of it, which has this start and file offset.
    fn symbol_address(&self, address: u64, start: u64, offset: u64) -> u64 {
        let in_mapping = address.wrapping_sub(start);
        let in_code = match (self.kind, self.code_offset) {
            (file_kind::DEX, _) => return in_mapping.wrapping_add(offset),
            (file_kind::ELF | file_kind::KERNEL_MODULE, None | Some(u64::MAX)) => in_mapping,
            (file_kind::ELF | file_kind::KERNEL_MODULE, Some(code_offset)) => {
                in_mapping.wrapping_add(offset).wrapping_sub(code_offset)
            }
            // The kernel's symbols and those of a JIT's map have the addresses themselves.
            _ => return address,
        };
        in_code.wrapping_add(self.code_address)
    }
}

/// Bytes after their count.
fn sized<'a>(fields: &mut Cursor<'a>) -> Option<&'a [u8]> {
    let size = fields.u32()?;
    fields.bytes(size as usize)
}

fn parse_file(bytes: &[u8]) -> Option<(String, SymbolFile)> {
    let mut fields = Cursor(bytes);
    let path = fields.text()?;
    let mut file = SymbolFile {
        kind: fields.u32()?.into(),
        code_address: fields.u64()?,
        ..SymbolFile::default()
    };
    for _ in 0..fields.u32()? {
        let start = fields.u64()?;
        let size = fields.u32()?;
        file.symbols.push(start, size.into(), 0, &fields.text()?);
    }
    file.code_offset = fields.0.u64_at(0);
    Some((path, file))
}

fn parse_protobuf_file(bytes: &[u8]) -> Option<(String, SymbolFile)> {
    const PATH: u64 = 1;
    const KIND: u64 = 2;
    const CODE_ADDRESS: u64 = 3;
    const SYMBOL: u64 = 4;
    const ELF_DETAILS: u64 = 6;
    const MODULE_DETAILS: u64 = 7;
    let mut path = String::new();
    let mut file = SymbolFile::default();
    for field in Wire(bytes).fields() {
        match field.ok()? {
            (PATH, Value::Bytes(text)) => path = String::from_utf8_lossy(text).into_owned(),
            (KIND, Value::Number(kind)) => file.kind = kind,
            (CODE_ADDRESS, Value::Number(address)) => file.code_address = address,
            (SYMBOL, Value::Bytes(symbol)) => {
                let [start, size, name] = Wire(symbol).first_fields().ok()?;
                let name = String::from_utf8_lossy(name.bytes());
                file.symbols.push(start.number(), size.number(), 0, &name);
            }
            (ELF_DETAILS | MODULE_DETAILS, Value::Bytes(details)) => {
                let [offset] = Wire(details).first_fields().ok()?;
                file.code_offset = Some(offset.number());
            }
            _ => {}
        }
    }
    Some((path, file))
}
