//! The ids that tell one build of a module from another.
//!
//! They come from untrusted files, so they are checked before they become parts of paths and URLs.

use crate::util::text::safe_name;

/// perf keeps 20 bytes of a build id.
const PERF_ID_DIGITS: usize = 40;
const KEY_DIGITS: std::ops::RangeInclusive<usize> = 8..=128;

/// The keys under which a symbol store holds a Windows module's files. Each may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct WindowsKeys {
    /// The PDB's GUID and age.
    pub pdb: String,
    /// The PDB's file name.
    pub pdb_name: String,
    /// The image's time stamp and size.
    pub image: String,
}

impl WindowsKeys {
    /// The keys in a [build id](crate::profile::Mapping::build_id), if it is a Windows module's.
    pub fn from_build_id(build_id: &str) -> Option<Self> {
        let [pdb, pdb_name, image] = build_id.split('/').collect::<Vec<_>>()[..] else {
            return None;
        };
        let key = |text: &str| {
            if is_hex_key(text) {
                text.to_owned()
            } else {
                String::new()
            }
        };
        let keys = Self {
            pdb: key(pdb),
            pdb_name: safe_name(pdb_name).unwrap_or("").into(),
            image: key(image),
        };
        (!keys.pdb.is_empty() || !keys.image.is_empty()).then_some(keys)
    }
}

pub(super) fn is_hex_key(text: &str) -> bool {
    KEY_DIGITS.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Older perf pads ids to its length with zeros, and all perf cuts longer ones.
pub(super) fn same_elf_id(a: &str, b: &str) -> bool {
    fn significant(id: &str) -> &str {
        id.get(..PERF_ID_DIGITS).unwrap_or(id).trim_end_matches('0')
    }
    !a.is_empty() && !b.is_empty() && significant(a) == significant(b)
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
