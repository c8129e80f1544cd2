//! Walks the packets of a Perfetto trace, those inside compressed packets too.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::mpsc::{SyncSender, sync_channel};

use crate::messages::Result;
use crate::trace::bytes::read_at;
use crate::util::limits::{MAX_RECORD_BYTES, check_expansion};
use crate::util::progress::Progress;
use crate::util::protobuf::{Value, Wire, WireError};
use crate::util::scratch;

const READ_BYTES: u64 = 512 << 10;
/// Reading may get so many pieces ahead of the first pass.
const QUEUED_PIECES: usize = 4;
const PACKET: u64 = 1;

/// The fields of `Packet` in `proto/perfetto.proto`.
mod field {
    pub const FTRACE: u64 = 1;
    pub const PROCESS_TREE: u64 = 2;
    pub const WRITER_UID: u64 = 3;
    pub const CLOCK_SNAPSHOT: u64 = 6;
    pub const TIME: u64 = 8;
    pub const SEQUENCE: u64 = 10;
    pub const INTERNED: u64 = 12;
    pub const SEQUENCE_FLAGS: u64 = 13;
    pub const FTRACE_TOTALS: u64 = 34;
    pub const BUFFER_TOTALS: u64 = 35;
    pub const STARTS_AFRESH: u64 = 41;
    pub const FOLLOWS_LOSS: u64 = 42;
    pub const ZLIB_PACKETS: u64 = 50;
    pub const CLOCK: u64 = 58;
    pub const DEFAULTS: u64 = 59;
    pub const MODULE_SYMBOLS: u64 = 61;
    pub const SAMPLE: u64 = 66;
    pub const SERVICE_EVENT: u64 = 69;
    pub const MACHINE: u64 = 98;
    pub const ZSTD_PACKETS: u64 = 133;
}

/// A packet's numbers, and its messages as they are stored.
#[derive(Default)]
pub(super) struct PacketFields<'a> {
    pub time: u64,
    pub clock: Option<u32>,
    pub sequence: u32,
    pub machine: u32,
    pub starts_afresh: bool,
    pub follows_loss: bool,
    pub bundle: Option<&'a [u8]>,
    pub sample: Option<&'a [u8]>,
    pub process_tree: Option<&'a [u8]>,
    pub clock_snapshot: Option<&'a [u8]>,
    pub interned: Option<&'a [u8]>,
    pub defaults: Option<&'a [u8]>,
    pub totals: Option<&'a [u8]>,
    pub buffer_totals: Option<&'a [u8]>,
    pub service_event: Option<&'a [u8]>,
    pub module_symbols: Option<&'a [u8]>,
    zlib_packets: Option<&'a [u8]>,
    zstd_packets: Option<&'a [u8]>,
}

impl<'a> PacketFields<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, WireError> {
        let mut packet = Self::default();
        for field in Wire(bytes).fields() {
            let (number, value) = field?;
            let message = Some(value.bytes());
            match number {
                field::TIME => packet.time = value.number(),
                field::CLOCK => packet.clock = Some(value.number() as u32),
                field::SEQUENCE => packet.sequence = value.number() as u32,
                field::MACHINE => packet.machine = value.number() as u32,
                field::SEQUENCE_FLAGS | field::STARTS_AFRESH => {
                    packet.starts_afresh |= value.number() & 1 == 1
                }
                field::FOLLOWS_LOSS => packet.follows_loss = value.number() != 0,
                field::FTRACE => packet.bundle = message,
                field::SAMPLE => packet.sample = message,
                field::PROCESS_TREE => packet.process_tree = message,
                field::CLOCK_SNAPSHOT => packet.clock_snapshot = message,
                field::INTERNED => packet.interned = message,
                field::DEFAULTS => packet.defaults = message,
                field::FTRACE_TOTALS => packet.totals = message,
                field::BUFFER_TOTALS => packet.buffer_totals = message,
                field::SERVICE_EVENT => packet.service_event = message,
                field::MODULE_SYMBOLS => packet.module_symbols = message,
                field::ZLIB_PACKETS => packet.zlib_packets = message,
                field::ZSTD_PACKETS => packet.zstd_packets = message,
                _ => {}
            }
        }
        Ok(packet)
    }
}

/// pprof's and OpenTelemetry's profiles start with field 1 too, so this looks into the packets.
pub(crate) fn recognize(head: &[u8]) -> bool {
    const SURVEYED_PACKETS: usize = 16;
    let mut rest = Wire(head);
    let mut has_sign = false;
    for _ in 0..SURVEYED_PACKETS {
        let Some((packet, is_whole)) = rest.first_message() else {
            // A file may be cut or damaged after its first packets.
            break;
        };
        has_sign |= is_packet(packet, is_whole);
        if rest.field().is_err() {
            break;
        }
    }
    has_sign
}

fn is_packet(mut packet: Wire<'_>, is_whole: bool) -> bool {
    let mut has_sign = false;
    while !packet.is_empty() {
        let before = packet;
        // A bundle starts with its CPU, and a listed process with its id. More follows.
        let starts_with_number = |message: &[u8]| {
            let mut rest = Wire(message);
            matches!(rest.field(), Ok((1, Value::Number(_)))) && !rest.is_empty()
        };
        has_sign |= match packet.field() {
            Ok((field::WRITER_UID | field::TIME | field::SEQUENCE, Value::Number(_))) => true,
            Ok((
                field::CLOCK_SNAPSHOT | field::ZLIB_PACKETS | field::ZSTD_PACKETS,
                Value::Bytes(_),
            )) => true,
            Ok((field::FTRACE, Value::Bytes(bundle))) => starts_with_number(bundle),
            Ok((field::PROCESS_TREE, Value::Bytes(tree))) => Wire(tree)
                .field()
                .is_ok_and(|(_, listed)| starts_with_number(listed.bytes())),
            Ok(_) => false,
            Err(WireError::Cut) if !is_whole => {
                return has_sign
                    || matches!(
                        before.peek_number(),
                        Some(field::ZLIB_PACKETS | field::ZSTD_PACKETS)
                    )
                    || before
                        .first_message()
                        .is_some_and(|(bundle, _)| starts_with_number(bundle.0));
            }
            Err(_) => return false,
        };
    }
    has_sign
}

/// Where whole packets are.
#[derive(Clone, Debug)]
pub(super) struct PacketLocation {
    /// They are in the temporary file, and not in the trace itself.
    pub is_unpacked: bool,
    pub bytes: Range<u64>,
}

/// The trace, and what its compressed packets have unpacked to.
pub(super) struct PacketStore<'a> {
    file: &'a File,
    stored_bytes: u64,
    unpacked: Option<File>,
    unpacked_bytes: u64,
}

type Visit<'a> = dyn FnMut(PacketLocation, Option<PacketFields<'_>>) + 'a;

impl<'a> PacketStore<'a> {
    pub fn new(file: &'a File) -> Result<Self> {
        Ok(Self {
            file,
            stored_bytes: file.metadata()?.len(),
            unpacked: None,
            unpacked_bytes: 0,
        })
    }

    /// Visits each packet, with `None` for a damaged one. Returns the offset at which the packets
    /// break off, if they do before the end.
    pub fn walk(&mut self, progress: &Progress, visit: &mut Visit<'_>) -> Result<Option<u64>> {
        let file = self.file;
        std::thread::scope(|scope| {
            let (sender, pieces) = sync_channel(QUEUED_PIECES);
            scope
                .spawn(move || send_pieces(file, &sender).or_else(|error| sender.send(Err(error))));
            let mut offset = 0;
            for piece in pieces {
                let piece = piece?;
                progress.advance(piece.len() as u64);
                let (used, fault) = self.visit_all(&piece, false, offset, visit)?;
                offset += used as u64;
                if fault.is_some() {
                    break;
                }
            }
            Ok((offset < self.stored_bytes).then_some(offset))
        })
    }

    /// Returns how many of the bytes are whole packets, and what is wrong with the rest.
    fn visit_all(
        &mut self,
        bytes: &[u8],
        is_unpacked: bool,
        offset: u64,
        visit: &mut Visit<'_>,
    ) -> Result<(usize, Option<WireError>)> {
        let mut rest = Wire(bytes);
        while !rest.is_empty() {
            let start = bytes.len() - rest.0.len();
            let packet = match rest.field() {
                Ok((PACKET, Value::Bytes(packet))) => PacketFields::parse(packet).ok(),
                Ok(_) => return Ok((start, Some(WireError::Malformed))),
                Err(fault) => return Ok((start, Some(fault))),
            };
            let end = bytes.len() - rest.0.len();
            let location = PacketLocation {
                is_unpacked,
                bytes: offset + start as u64..offset + end as u64,
            };
            match packet.as_ref().filter(|_| !is_unpacked).and_then(unpack) {
                Some(inner) => {
                    if !self.visit_unpacked(&inner, visit)? {
                        visit(location, None);
                    }
                }
                None => visit(location, packet),
            }
        }
        Ok((bytes.len(), None))
    }

    /// Returns `false` if they are damaged.
    fn visit_unpacked(&mut self, bytes: &[u8], visit: &mut Visit<'_>) -> Result<bool> {
        let offset = self.unpacked_bytes;
        self.unpacked_bytes += bytes.len() as u64;
        check_expansion(self.stored_bytes, self.unpacked_bytes)?;
        let file = match &mut self.unpacked {
            Some(file) => file,
            none => none.insert(scratch::file()?),
        };
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(bytes)?;
        let (used, fault) = self.visit_all(bytes, true, offset, visit)?;
        Ok(used > 0 && fault.is_none())
    }

    pub fn read(&self, location: &PacketLocation, bytes: &mut Vec<u8>) -> Result<()> {
        let file = self
            .unpacked
            .as_ref()
            .filter(|_| location.is_unpacked)
            .unwrap_or(self.file);
        Ok(read_at(
            file,
            location.bytes.start,
            (location.bytes.end - location.bytes.start) as usize,
            bytes,
        )?)
    }
}

/// Reads the file in pieces that end where a packet does. Stops early at a fault, or if the
/// receiver has.
fn send_pieces(mut file: &File, sender: &SyncSender<io::Result<Vec<u8>>>) -> io::Result<()> {
    file.rewind()?;
    let mut bytes = Vec::new();
    while file.take(READ_BYTES).read_to_end(&mut bytes)? > 0 {
        let (whole, fault) = Wire(&bytes).whole_fields();
        if whole > 0 {
            let mut next = Vec::with_capacity(bytes.len() - whole + READ_BYTES as usize);
            next.extend(bytes.drain(whole..));
            if sender
                .send(Ok(std::mem::replace(&mut bytes, next)))
                .is_err()
            {
                break;
            }
        }
        if fault == WireError::Malformed || bytes.len() > MAX_RECORD_BYTES {
            break;
        }
    }
    Ok(())
}

/// As much as can be unpacked of a compressed packet. `None` for any other.
fn unpack(packet: &PacketFields<'_>) -> Option<Vec<u8>> {
    let decoder: Box<dyn Read> = match (packet.zlib_packets, packet.zstd_packets) {
        (Some(packed), _) => Box::new(flate2::bufread::ZlibDecoder::new(packed)),
        (None, Some(packed)) => match ruzstd::decoding::StreamingDecoder::new(packed) {
            Ok(decoder) => Box::new(decoder),
            Err(_) => return Some(Vec::new()),
        },
        (None, None) => return None,
    };
    let mut bytes = Vec::new();
    // What is cut or damaged shows when the packets are walked.
    let _ = decoder
        .take(MAX_RECORD_BYTES as u64)
        .read_to_end(&mut bytes);
    Some(bytes)
}
