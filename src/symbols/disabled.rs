//! Takes the place of debug information and servers in a build without their features.

#[cfg(not(feature = "debug-info"))]
pub(crate) mod dwarf {
    use crate::symbols::formats::binary::Binary;
    use crate::symbols::frame::SymbolFrame;
    use crate::symbols::locate::finder::Finder;

    pub enum Dwarf {}

    impl Dwarf {
        pub(in crate::symbols) fn open(_file: &Binary, _finder: &Finder) -> Option<Self> {
            None
        }

        pub(in crate::symbols) fn frames(
            &self,
            _address: u64,
            _finder: &Finder,
        ) -> Vec<SymbolFrame> {
            match *self {}
        }
    }
}

#[cfg(not(feature = "debug-info"))]
pub(crate) mod pdb {
    use std::path::Path;

    use crate::symbols::formats::symbol_table::SymbolTable;
    use crate::symbols::frame::Resolved;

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

pub(crate) mod http {
    use std::fs::File;
    use std::time::Duration;

    use crate::symbols::server::error::FetchError;
    use crate::util::progress::Progress;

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
            _terms: &crate::symbols::server::request_limits::RequestLimits,
            _into: &mut File,
        ) -> Result<(), FetchError> {
            Err(FetchError::Broken(
                "was not asked, as this build lacks the `symbols` feature".into(),
            ))
        }
    }
}
