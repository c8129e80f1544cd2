//! The one line that says which modules lack symbols and how to supply them.

use std::cmp::Reverse;
use std::collections::BTreeSet;

const NAMED_MODULES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Remedy {
    Elf,
    Windows,
    Kernel,
    Jit,
}

impl Remedy {
    fn text(self) -> &'static str {
        match self {
            Self::Elf => {
                "give the traced binaries or their debug files with --symbol-path FOLDER, or set DEBUGINFOD_URLS"
            }
            Self::Windows => {
                "give the PDBs with --symbol-path FOLDER, or set _NT_SYMBOL_PATH, \
                 as in srv*https://msdl.microsoft.com/download/symbols"
            }
            Self::Kernel => "for the kernel, give that boot's /proc/kallsyms with --kallsyms FILE",
            Self::Jit => "have the JIT write /tmp/perf-PID.map, as node --perf-basic-prof does",
        }
    }
}

pub(super) struct Lack {
    pub name: String,
    pub weight: u64,
    pub remedy: Remedy,
    /// Why a file with the module's name was passed over.
    pub refusal: Option<String>,
}

/// `causes` are clauses on the servers and files that were of no use.
pub(super) fn hint(mut lacks: Vec<Lack>, mut causes: Vec<String>) -> String {
    lacks.sort_by(|a, b| (Reverse(a.weight), &a.name).cmp(&(Reverse(b.weight), &b.name)));
    let mut names = BTreeSet::new();
    lacks.retain(|lack| names.insert(lack.name.clone()));
    let (named, others) = lacks.split_at(lacks.len().min(NAMED_MODULES));

    let mut text = named
        .iter()
        .map(|lack| lack.name.as_str())
        .collect::<Vec<_>>()
        .join(", ");
    if !others.is_empty() {
        text += &format!(" and {} more", others.len());
    }
    causes.extend(named.iter().find_map(|lack| lack.refusal.clone()));
    if !causes.is_empty() {
        text += &format!(" ({})", causes.join("; "));
    }
    let remedies: BTreeSet<_> = named.iter().map(|lack| lack.remedy).collect();
    format!(
        "no symbols for {text}: {}",
        remedies
            .into_iter()
            .map(Remedy::text)
            .collect::<Vec<_>>()
            .join("; ")
    )
}
