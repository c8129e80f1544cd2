//! Takes the place of debug information and servers in a build without their features.

#[cfg(not(feature = "debug-info"))]
pub(super) mod debug_info {
    use std::path::Path;

    use crate::symbols::frame::{Resolved, SymbolFrame};
    use crate::symbols::table::SymbolTable;

    pub enum Dwarf {}

    impl Dwarf {
        pub fn open(_path: &Path, _shared: Option<&Path>) -> Option<Self> {
            None
        }

        pub fn frames(&self, _address: u64) -> Vec<SymbolFrame> {
            match *self {}
        }
    }

    pub(in crate::symbols) fn ngen_methods(_path: &Path) -> Option<(SymbolTable, u64)> {
        None
    }

    pub fn pdb_key(_path: &Path) -> Option<String> {
        None
    }

    pub(in crate::symbols) fn resolve_in_pdb(_path: &Path, _rvas: &[u64]) -> Option<Vec<Resolved>> {
        None
    }
}

pub(super) mod download {
    use std::fs::File;
    use std::time::Duration;

    use crate::progress::Progress;
    use crate::symbols::trouble::Trouble;

    pub fn unpack(_cabinet: File, _into: &mut File) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    pub struct Client;

    impl Client {
        pub(in crate::symbols) fn new(_timeout: Duration, _progress: Progress) -> Self {
            Self
        }

        pub(in crate::symbols) fn get(
            &self,
            _url: &str,
            _parts: &[String],
            _terms: &crate::symbols::terms::Terms,
            _into: &mut File,
        ) -> Result<(), Trouble> {
            Err(Trouble::Broken(
                "was not asked, as this build lacks the `symbols` feature".into(),
            ))
        }
    }
}
