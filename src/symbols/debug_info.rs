//! Lines and inlined calls from DWARF and PDB files.

use std::path::Path;

use pdb_addr2line::pdb::PDB;
use pdb_addr2line::{ContextPdbData, TypeFormatterFlags};

use super::files::open_regular;
use super::frame::{Frame, Resolved};

pub(super) struct Dwarf(addr2line::Loader);

impl Dwarf {
    pub fn open(path: &Path, shared: Option<&Path>) -> Option<Self> {
        addr2line::Loader::new_with_sup(path, shared).ok().map(Self)
    }

    /// A frame's symbol is empty if the file has only a line table there.
    pub fn frames(&self, address: u64) -> Vec<Frame> {
        let mut frames = Vec::new();
        let Ok(mut found) = self.0.find_frames(address) else { return frames };
        while let Ok(Some(frame)) = found.next() {
            let name = frame.function.as_ref().and_then(|function| function.raw_name().ok());
            let (file, line) = frame.location.map_or((None, None), |location| (location.file, location.line));
            frames.push(Frame {
                symbol: name.unwrap_or_default().into_owned(),
                file: file.unwrap_or_default().to_owned(),
                line: line.unwrap_or(0),
            });
        }
        frames
    }
}

/// The PDB's GUID and age, as a symbol store writes them.
pub(super) fn pdb_key(path: &Path) -> Option<String> {
    let mut pdb = PDB::open(open_regular(path)?).ok()?;
    let header = pdb.pdb_information().ok()?;
    // Tools that edit a PDB raise the header's age; the image knows the linker's.
    let age = pdb.debug_information().ok().and_then(|linked| linked.age()).unwrap_or(header.age);
    Some(format!("{:X}{age:X}", header.guid.simple()))
}

/// Takes all addresses at once, because the PDB's index cannot outlive the call.
pub(super) fn resolve_in_pdb(path: &Path, rvas: &[u64]) -> Option<Vec<Resolved>> {
    let data = ContextPdbData::try_from_pdb(PDB::open(open_regular(path)?).ok()?).ok()?;
    let flags = TypeFormatterFlags::default() | TypeFormatterFlags::NO_ARGUMENTS;
    let context = data.make_context_with_formatter_flags(flags).ok()?;
    let function_at = |&rva: &u64| {
        let found = context.find_frames(rva.try_into().ok()?).ok()??;
        let frames = found.frames.into_iter().filter_map(|frame| {
            let file = frame.file.unwrap_or_default().into_owned();
            Some(Frame { symbol: frame.function?, file, line: frame.line.unwrap_or(0) })
        });
        let function = found.end_rva.map(|end| found.start_rva.into()..end.into());
        Some(Resolved { frames: frames.collect(), function })
    };
    Some(rvas.iter().map(|rva| function_at(rva).unwrap_or_default()).collect())
}
