//! The layouts of the records about processes, threads and images.
//!
//! Each is read field by field, as the size of a pointer moves all that comes after it.

use super::records::{EtlRecord, hook};
use crate::trace::bytes::{Cursor, until_zero};
use crate::util::text::file_name;

pub(super) struct ProcessPayload {
    pub pid: u32,
    pub parent_pid: u32,
    pub name: String,
    pub command_line: Option<String>,
}

impl ProcessPayload {
    pub fn parse(record: &EtlRecord<'_>) -> Option<Self> {
        let mut fields = Cursor(record.payload);
        let _key = fields.word(record.pointer)?;
        let pid = fields.u32()?;
        let parent_pid = fields.u32()?;
        let _session = fields.u32()?;
        let _exit_status = fields.u32()?;
        if record.version >= 3 {
            let _page_directory = fields.word(record.pointer)?;
        }
        if record.version >= 4 {
            let _flags = fields.u32()?;
        }
        skip_user(&mut fields, record.pointer)?;
        let name = until_zero(fields.0);
        let command_line = wide_text(fields.0.get(name.len() + 1..).unwrap_or_default());
        Some(Self {
            pid,
            parent_pid,
            name: String::from_utf8_lossy(name).into_owned(),
            command_line: Some(command_line).filter(|line| !line.is_empty()),
        })
    }
}

/// Passes over two pointers and a security identifier, or over a 0 if there is none.
fn skip_user(fields: &mut Cursor<'_>, pointer: usize) -> Option<()> {
    const AUTHORITY_BYTES: usize = 6;
    if fields.u32()? != 0 {
        fields.bytes(2 * pointer - size_of::<u32>())?;
        let [_revision, parts] = fields.array()?;
        fields.bytes(AUTHORITY_BYTES + size_of::<u32>() * usize::from(parts))?;
    }
    Some(())
}

pub(super) struct ThreadPayload {
    pub pid: u32,
    pub tid: u32,
    /// Empty if it has none.
    pub name: String,
}

impl ThreadPayload {
    pub fn parse(hook: u16, record: &EtlRecord<'_>) -> Option<Self> {
        /// The thread's stacks, affinity, start address and environment block.
        const POINTERS: usize = 7;
        /// The thread's service, priorities and flags.
        const OTHER_BYTES: usize = 8;
        let mut fields = Cursor(record.payload);
        let pid = fields.u32()?;
        let tid = fields.u32()?;
        let name = match hook {
            hook::THREAD_NAME => Some(fields.0),
            _ if record.version >= 3 => fields.0.get(POINTERS * record.pointer + OTHER_BYTES..),
            _ => None,
        };
        let name = wide_text(name.unwrap_or_default());
        Some(Self { pid, tid, name })
    }
}

pub(super) struct ImagePayload {
    pub start: u64,
    pub size: u64,
    pub pid: u32,
    /// When it was linked; 0 if the record does not say.
    pub time_stamp: u32,
    pub path: String,
}

impl ImagePayload {
    pub fn parse(record: &EtlRecord<'_>) -> Option<Self> {
        /// Besides a pointer, these lie between the time stamp and the path.
        const OTHER_BYTES: usize = 20;
        let mut fields = Cursor(record.payload);
        let start = fields.word(record.pointer)?;
        let size = fields.word(record.pointer)?;
        let pid = fields.u32()?;
        let mut time_stamp = 0;
        if record.version >= 2 {
            let _checksum = fields.u32()?;
            time_stamp = fields.u32()?;
            fields.bytes(record.pointer + OTHER_BYTES)?;
        }
        let path = wide_text(fields.0);
        Some(Self {
            start,
            size,
            pid,
            time_stamp,
            path,
        })
    }
}

/// What merging a trace adds about an image.
pub(super) struct IdentityPayload {
    pub start: u64,
    pub pid: u32,
    /// A part of a [build id](crate::profile::Mapping::build_id).
    pub key: String,
    /// Where the linker wrote the PDB; empty for an image's own key.
    pub path: String,
}

impl IdentityPayload {
    /// The image's key in a symbol store.
    pub fn of_image(record: &EtlRecord<'_>) -> Option<Self> {
        let mut fields = Cursor(record.payload);
        let start = fields.word(record.pointer)?;
        let size = fields.word(record.pointer)? as u32;
        let pid = fields.u32()?;
        let time_stamp = fields.u32()?;
        Some(Self {
            start,
            pid,
            key: image_key(time_stamp, size.into()),
            path: String::new(),
        })
    }

    /// The key and the name of its PDB.
    pub fn of_pdb(record: &EtlRecord<'_>) -> Option<Self> {
        let mut fields = Cursor(record.payload);
        let start = fields.word(record.pointer)?;
        let pid = fields.u32()?;
        let high = fields.u32()?;
        let middle = fields.u16()?;
        let low = fields.u16()?;
        let tail = u64::from_be_bytes(fields.array()?);
        let age = fields.u32()?;
        let path = String::from_utf8_lossy(until_zero(fields.0));
        let name = file_name(&path);
        let key = format!("{high:08X}{middle:04X}{low:04X}{tail:016X}{age:X}/{name}");
        Some(Self {
            start,
            pid,
            key,
            path: path.into_owned(),
        })
    }
}

/// The key under which a symbol store holds an image.
pub(super) fn image_key(time_stamp: u32, size: u64) -> String {
    format!("{time_stamp:08X}{size:x}")
}

/// UTF-16, up to a zero.
fn wide_text(bytes: &[u8]) -> String {
    let units = bytes.as_chunks().0.iter();
    let length = units.take_while(|&&unit| unit != [0, 0]).count();
    let (text, _) = encoding_rs::UTF_16LE.decode_without_bom_handling(&bytes[..2 * length]);
    text.into_owned()
}
