//! The one line that says which modules lack symbols and how to supply them.

use foldhash::HashSet;

use super::search_path::Protocol;
use crate::symbols::server::Servers;
use crate::util::text::listed;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::messages::{Message, Setting, WarningKind, Warnings};

const NAMED_MODULES: usize = 4;

/// By the `ID` of os-release: the distribution's name, and its debuginfod server. That needs no
/// set-up, whereas debug packages are in an archive that must first be added.
const DISTRIBUTIONS: &[(&str, &str, &str)] = &[
    ("debian", "Debian", "debuginfod.debian.net"),
    ("ubuntu", "Ubuntu", "debuginfod.ubuntu.com"),
    ("fedora", "Fedora", "debuginfod.fedoraproject.org"),
    ("centos", "CentOS", "debuginfod.centos.org"),
    ("arch", "Arch", "debuginfod.archlinux.org"),
    ("opensuse", "openSUSE", "debuginfod.opensuse.org"),
];

/// Where the first of these distributions that is known keeps the symbols of its packages.
pub(crate) fn for_packages<'a>(mut ids: impl Iterator<Item = &'a String>) -> Option<String> {
    let (_, name, server) = ids.find_map(|id| DISTRIBUTIONS.iter().find(|row| row.0 == id))?;
    Some(format!(
        "for {name}'s packages, `export DEBUGINFOD_URLS=https://{server}` and report on this trace again"
    ))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Remedy {
    Elf,
    Windows,
    Kernel,
    Jit,
}

impl Remedy {
    /// The advice does not advise naming a server if one was asked.
    fn message(self, servers: &Servers) -> Message {
        let or_else = |protocol, advice| if servers.has(protocol) { "" } else { advice };
        match self {
            Self::Elf => {
                Message::from("give the traced binaries or their debug files with ")
                    + Setting::SymbolPath
                    + " FOLDER"
                    + or_else(Protocol::Debuginfod, ", or set DEBUGINFOD_URLS")
            }
            Self::Windows => {
                let advice = ", or set _NT_SYMBOL_PATH, as in srv*https://msdl.microsoft.com/download/symbols";
                Message::from("give the PDBs with ")
                    + Setting::SymbolPath
                    + " FOLDER"
                    + or_else(Protocol::SymbolStore, advice)
            }
            Self::Kernel => {
                Message::from("for the kernel, give that boot's /proc/kallsyms with ")
                    + Setting::Kallsyms
                    + " FILE"
            }
            Self::Jit => {
                "have the JIT write /tmp/perf-PID.map, as node --perf-basic-prof does".into()
            }
        }
    }
}

pub(crate) struct MissingSymbols {
    pub name: String,
    pub weight: u64,
    pub remedy: Remedy,
    /// Why a file with the module's name was passed over.
    pub refusal: Option<String>,
}

/// Adds the hint, unless the warnings have one. `failures` gives a clause on each server or
/// kernel list that was of no use, and is told whether symbols are missing. A failure is told in
/// the hint if there is one, and else alone.
pub(crate) fn warn(
    lacks: Vec<MissingSymbols>,
    failures: impl FnOnce(bool) -> Vec<Message>,
    for_packages: Option<String>,
    servers: &Servers,
    warnings: &mut Warnings,
) {
    let earlier = warnings
        .as_slice()
        .iter()
        .find(|warning| warning.kind == WarningKind::MissingSymbols);
    if earlier.is_none() && !lacks.is_empty() {
        warnings.add(
            WarningKind::MissingSymbols,
            hint(lacks, failures(true), for_packages, servers),
        );
        return;
    }
    let mut failures = failures(false);
    failures.retain(|failure| !earlier.is_some_and(|hint| hint.message.contains(failure)));
    for failure in failures {
        warnings.add(WarningKind::SymbolSource, failure);
    }
}

/// A clause on the names from these modules' files, and one on those from an unchecked kernel list.
pub(crate) fn unverified(modules: BTreeSet<String>, has_unchecked_list: bool) -> Vec<Message> {
    let modules = Vec::from_iter(modules);
    let of_modules = (!modules.is_empty()).then(|| {
        Message::from(format!(
            "names in {} are unverified, as the input has no build id to check the file by",
            listed(&modules, NAMED_MODULES)
        ))
    });
    let of_kernel = has_unchecked_list.then(|| {
        Message::from("the kernel's names are unverified, as the input does not show that ")
            + Setting::Kallsyms
            + " is of its boot"
    });
    of_modules.into_iter().chain(of_kernel).collect()
}

fn hint(
    mut lacks: Vec<MissingSymbols>,
    mut causes: Vec<Message>,
    for_packages: Option<String>,
    servers: &Servers,
) -> Message {
    lacks.sort_by(|a, b| (Reverse(a.weight), &a.name).cmp(&(Reverse(b.weight), &b.name)));
    let mut seen = HashSet::default();
    lacks.retain(|lack| seen.insert(lack.name.clone()));
    let (named, others) = lacks.split_at(lacks.len().min(NAMED_MODULES));
    let names: Vec<_> = named.iter().map(|lack| lack.name.as_str()).collect();
    let mut hint = Message::from(format!("no symbols for {}", names.join(", ")));
    if !others.is_empty() {
        hint = hint + format!(" and {} more", others.len());
    }
    causes.extend(
        named
            .iter()
            .find_map(|lack| lack.refusal.as_ref().map(Message::from)),
    );
    if !causes.is_empty() {
        hint = hint + " (" + Message::joined(causes, "; ") + ")";
    }
    let mut remedies: Vec<_> = named.iter().map(|lack| lack.remedy).collect();
    remedies.sort();
    remedies.dedup();
    let for_packages = for_packages
        .filter(|_| remedies.contains(&Remedy::Elf) && !servers.has(Protocol::Debuginfod));
    let remedies = remedies.into_iter().map(|remedy| remedy.message(servers));
    hint + ": " + Message::joined(remedies.chain(for_packages.map(Message::from)), "; ")
}
