//! What an address resolves to, and readable names for mangled ones.

use std::ops::Range;

use cpp_demangle::DemangleOptions;
use msvc_demangler::DemangleFlags;
use serde::{Deserialize, Serialize};

use crate::symbols::Demangling;

/// One function at an address. An address in inlined code has several, innermost first.
///
/// Recordings hold these, so the fields' names are part of their format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct SymbolFrame {
    /// As the symbol file spells it, so perhaps mangled.
    pub symbol: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub file: String,
    /// 0 if unknown.
    #[serde(default)]
    pub line: u32,
}

impl SymbolFrame {
    pub fn named(symbol: &str) -> Self {
        Self {
            symbol: symbol.to_owned(),
            ..Self::default()
        }
    }
}

/// All that is known of an address.
#[derive(Clone, Debug, Default)]
pub(super) struct Resolved {
    pub frames: Vec<SymbolFrame>,
    /// The offsets that the outermost function takes.
    pub function: Option<Range<u64>>,
    /// See [`crate::profile::MappingRow::code_shift`].
    pub code_shift: u64,
}

/// The name without its parameters, as perf shows it.
pub(crate) fn demangle(symbol: &str) -> String {
    demangle_as(symbol, Demangling::Templates)
}

pub(super) fn demangle_as(symbol: &str, demangling: Demangling) -> String {
    let is_full = demangling == Demangling::Full;
    let readable = if demangling == Demangling::None {
        None
    } else if symbol.starts_with('?') {
        let flags = if is_full {
            DemangleFlags::llvm()
        } else {
            DemangleFlags::NAME_ONLY
        };
        msvc_demangler::demangle(symbol, flags).ok()
    } else if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        Some(format!("{rust:#}"))
    } else if symbol.starts_with("_Z") {
        let whole = DemangleOptions::new();
        let options = if is_full {
            whole
        } else {
            whole.no_params().no_return_type()
        };
        cpp_demangle::Symbol::new(symbol)
            .ok()
            .and_then(|parsed| parsed.demangle(&options).ok())
    } else {
        None
    };
    readable.unwrap_or_else(|| symbol.to_owned())
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn each_mangling_gives_the_plain_name_and_c_names_keep_their_underscores() {
        assert_eq!(demangle("_ZN4base5Timer4FireEi"), "base::Timer::Fire");
        assert_eq!(demangle("?Fire@Timer@base@@QEAAXH@Z"), "base::Timer::Fire");
        assert_eq!(demangle("_ZN3app4tick17h0123456789abcdefE"), "app::tick");
        assert_eq!(demangle("__libc_start_main"), "__libc_start_main");
        assert_eq!(demangle("_Zebra"), "_Zebra");
    }
}
