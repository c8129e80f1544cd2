//! Reads the header of a trace.dat. Version 6 has its parts in a row, and version 7 has options
//! that say where each is.

use std::fs::File;
use std::io::{BufRead, Cursor};

use foldhash::HashSet;

use super::contents::{CpuBuffer, DatContents};
use super::file::{Codec, DatFields, DatFile, damaged};
use crate::messages::{Error, ErrorKind, Result};
use crate::trace::bytes::ByteOrder;
use crate::util::limits::{MAX_CPU_BUFFERS, MAX_RECORD_BYTES};

pub(super) const MAGIC: &[u8] = b"\x17\x08\x44tracing";

mod option {
    pub const END: u64 = 0;
    pub const CPU_TOTALS: u64 = 2;
    pub const BUFFER: u64 = 3;
    pub const CLOCK: u64 = 4;
    pub const PROCESS_MAPS: u64 = 10;
    pub const COUNTER_SCALE: u64 = 14;
    pub const PAGE_FORMAT: u64 = 16;
    pub const TRACER_FORMATS: u64 = 17;
    pub const EVENT_FORMATS: u64 = 18;
    pub const KALLSYMS: u64 = 19;
    pub const PRINTK_FORMATS: u64 = 20;
    pub const TASK_NAMES: u64 = 21;
    pub const TEXT_BUFFER: u64 = 22;
}

/// The clocks that do not count nanoseconds.
const COUNTING_CLOCKS: [&str; 4] = ["counter", "uptime", "x86-tsc", "ppc-tb"];
const SECTION_IS_COMPRESSED: u64 = 1;

struct HeaderReader<'a> {
    file: DatFile<'a>,
    contents: DatContents,
    page_bytes: u64,
    instances: u16,
    clock: String,
}

pub(super) fn read(file: &File) -> Result<(DatFile<'_>, DatContents)> {
    let mut fields = DatFile::new(file, ByteOrder::Little)?.at(MAGIC.len() as u64)?;
    let version = fields.text()?;
    let order = if fields.integer(1)? == 0 {
        ByteOrder::Little
    } else {
        ByteOrder::Big
    };
    let file = DatFile::new(file, order)?;
    // After the version's zero come the byte order, and the size of a word in user space.
    let mut fields = file.at((MAGIC.len() + version.len() + 3) as u64)?;
    let mut reader = HeaderReader {
        page_bytes: fields.integer(4)?,
        file,
        contents: DatContents::default(),
        instances: 0,
        clock: String::new(),
    };
    match &*version {
        "6" => reader.version_6(fields)?,
        "7" => reader.version_7(fields)?,
        _ => return Err(not_read("is neither of version 6 nor of 7")),
    }
    if COUNTING_CLOCKS.contains(&&*reader.clock) && reader.contents.counter_scale.is_none() {
        let text = format!(
            "its clock, {}, does not count seconds; record with `trace-cmd record -C mono`",
            reader.clock
        );
        return Err(Error::new(ErrorKind::UnsupportedFormat, text));
    }
    Ok((reader.file, reader.contents))
}

fn not_read(why: &str) -> Error {
    let text = format!("the trace.dat {why}; give the text that `trace-cmd report` prints of it");
    Error::new(ErrorKind::UnsupportedFormat, text)
}

fn holds_text() -> Error {
    not_read("holds a latency tracer's text in place of events")
}

impl HeaderReader<'_> {
    fn version_6(&mut self, mut fields: DatFields<impl BufRead>) -> Result<()> {
        for part in option::PAGE_FORMAT..=option::TASK_NAMES {
            self.part(part, &mut fields)?;
        }
        let cpus = fields.integer(4)?;
        let mut instances = Vec::new();
        let mut has_clock = false;
        let mut heading = fields.text()?;
        while heading.starts_with("options") {
            while let id @ 1.. = fields.integer(2)? {
                let mut body = self.option_body(&mut fields)?;
                has_clock |= id == option::CLOCK;
                match id {
                    option::BUFFER => instances.push(body.integer(8)?),
                    _ => self.common_option(id, body)?,
                }
            }
            heading = fields.text()?;
        }
        self.buffers_of_version_6(&heading, cpus, &mut fields)?;
        if has_clock && let Ok(clocks) = fields.sized_text(8) {
            self.choose_clock(&clocks);
        }
        for offset in instances {
            // An instance's table is after the main one's events, so a cut file lacks it.
            let Ok(mut fields) = self.file.at(offset) else {
                continue;
            };
            let Ok(heading) = fields.text() else { continue };
            self.buffers_of_version_6(&heading, cpus, &mut fields)?;
        }
        Ok(())
    }

    fn buffers_of_version_6(
        &mut self,
        heading: &str,
        cpus: u64,
        fields: &mut DatFields<impl BufRead>,
    ) -> Result<()> {
        match heading.trim_end() {
            "flyrecord" => {}
            "latency" => return Err(holds_text()),
            _ => return Err(damaged()),
        }
        for cpu in 0..cpus {
            self.add_buffer(cpu, self.page_bytes, false, fields)?;
        }
        self.instances = self.instances.wrapping_add(1);
        Ok(())
    }

    fn version_7(&mut self, mut fields: DatFields<impl BufRead>) -> Result<()> {
        self.file.codec = match &*fields.text()? {
            "none" | "" => Codec::None,
            "zlib" => Codec::Zlib,
            "zstd" => Codec::Zstd,
            _ => return Err(not_read("is compressed with neither zstd nor zlib")),
        };
        let _codec_version = fields.text()?;
        let mut next = fields.integer(8)?;
        let mut seen = HashSet::default();
        while next != 0 && seen.insert(next) {
            let mut options = self.section(next)?;
            next = loop {
                let id = options.integer(2)?;
                let mut body = self.option_body(&mut options)?;
                match id {
                    option::END => break body.integer(8)?,
                    option::BUFFER => self.buffers_of_version_7(body)?,
                    option::TEXT_BUFFER => return Err(holds_text()),
                    option::PAGE_FORMAT..=option::TASK_NAMES => {
                        let offset = body.integer(8)?;
                        if seen.insert(offset) {
                            self.part(id, &mut self.section(offset)?)?;
                        }
                    }
                    _ => self.common_option(id, body)?,
                }
            };
        }
        Ok(())
    }

    fn buffers_of_version_7(&mut self, mut fields: DatFields<impl BufRead>) -> Result<()> {
        let mut section = self.file.at(fields.integer(8)?)?;
        let _id = section.integer(2)?;
        let is_compressed = section.integer(2)? & SECTION_IS_COMPRESSED != 0;
        let _name = fields.text()?;
        let clock = fields.text()?;
        let page_bytes = fields.integer(4)?;
        for _ in 0..fields.integer(4)? {
            let cpu = fields.integer(4)?;
            self.add_buffer(cpu, page_bytes, is_compressed, &mut fields)?;
            self.clock.clone_from(&clock);
        }
        self.instances = self.instances.wrapping_add(1);
        Ok(())
    }

    /// The contents of a section of version 7.
    fn section(&self, offset: u64) -> Result<DatFields<Cursor<Vec<u8>>>> {
        let mut fields = self.file.at(offset)?;
        let _id = fields.integer(2)?;
        let flags = fields.integer(2)?;
        let _description = fields.integer(4)?;
        let size = fields.integer(8)?;
        Ok(self.file.in_memory(match flags & SECTION_IS_COMPRESSED {
            0 => fields.bytes(size)?,
            _ => self.file.unpack(&mut fields)?.0,
        }))
    }

    fn option_body(
        &self,
        fields: &mut DatFields<impl BufRead>,
    ) -> Result<DatFields<Cursor<Vec<u8>>>> {
        let size = fields.integer(4)?;
        Ok(self.file.in_memory(fields.bytes(size)?))
    }

    fn add_buffer(
        &mut self,
        cpu: u64,
        page_bytes: u64,
        is_compressed: bool,
        fields: &mut DatFields<impl BufRead>,
    ) -> Result<()> {
        let buffer = CpuBuffer {
            instance: self.instances,
            cpu: cpu.try_into().map_err(|_| damaged())?,
            offset: fields.integer(8)?,
            size: fields.integer(8)?,
            page_bytes: page_bytes as usize,
            is_compressed,
        };
        if !(1..=MAX_RECORD_BYTES).contains(&buffer.page_bytes) {
            return Err(damaged());
        } else if self.contents.buffers.len() == MAX_CPU_BUFFERS {
            let text = format!(
                "its CPUs times its instances are more than the limit of {MAX_CPU_BUFFERS}"
            );
            return Err(Error::new(ErrorKind::TooLarge, text));
        }
        self.contents
            .buffers
            .extend(Some(buffer).filter(|buffer| buffer.size > 0));
        Ok(())
    }

    /// One of the parts that both versions have, by the option that points to it in version 7.
    fn part(&mut self, id: u64, fields: &mut DatFields<impl BufRead>) -> Result<()> {
        match id {
            option::PAGE_FORMAT => {
                let _heading = fields.text()?;
                self.contents.page_format = fields.sized_text(8)?;
                let _heading = fields.text()?;
                let _event_header_format = fields.sized_text(8)?;
            }
            option::TRACER_FORMATS => self.event_formats(fields)?,
            option::EVENT_FORMATS => {
                for _ in 0..fields.integer(4)? {
                    let _group = fields.text()?;
                    self.event_formats(fields)?;
                }
            }
            option::KALLSYMS => self.contents.kallsyms = fields.sized_text(4)?,
            option::TASK_NAMES => self.contents.task_names = fields.sized_text(8)?,
            option::PRINTK_FORMATS => self.contents.strings = fields.sized_text(4)?,
            _ => {}
        }
        Ok(())
    }

    fn event_formats(&mut self, fields: &mut DatFields<impl BufRead>) -> Result<()> {
        for _ in 0..fields.integer(4)? {
            self.contents.event_formats.push(fields.sized_text(8)?);
        }
        Ok(())
    }

    fn common_option(&mut self, id: u64, mut body: DatFields<Cursor<Vec<u8>>>) -> Result<()> {
        let text = || String::from_utf8_lossy(body.bytes.get_ref()).into_owned();
        match id {
            option::CPU_TOTALS => {
                let lost = |line: &str| {
                    let (name, count) = line.split_once(": ")?;
                    let is_loss = matches!(name, "overrun" | "dropped events");
                    count.trim().parse().ok().filter(|_| is_loss)
                };
                let total = &mut self.contents.lost_events;
                *total = text()
                    .lines()
                    .filter_map(lost)
                    .fold(*total, u64::saturating_add);
            }
            option::CLOCK => self.choose_clock(&text()),
            option::PROCESS_MAPS => self.contents.process_maps += &text().replace('\0', ""),
            option::COUNTER_SCALE => {
                let multiplier = body.integer(4)?;
                let shift = body.integer(4)? as u32;
                self.contents.counter_scale = Some((multiplier, shift)).filter(|_| multiplier > 0);
            }
            _ => {}
        }
        Ok(())
    }

    /// From a list such as `[local] global counter`.
    fn choose_clock(&mut self, clocks: &str) {
        if let Some((chosen, _)) = clocks
            .split_once('[')
            .and_then(|(_, rest)| rest.split_once(']'))
        {
            chosen.clone_into(&mut self.clock);
        }
    }
}
