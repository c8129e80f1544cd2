//! Spells the options and reports that the library's messages mention as flags and commands.

use crate::{Setting, Term, Wording};

const FLAGS: &[(Setting, &str)] = &[
    (Setting::Processes, "--process"),
    (Setting::Threads, "--thread"),
    (Setting::From, "--from"),
    (Setting::To, "--to"),
    (Setting::AllWakeups, "--all-wakeups"),
    (Setting::Side, "--side"),
    (Setting::WakerSide, "--side waker"),
    (Setting::BothSides, "--side both"),
    (Setting::RanSide, "--side ran"),
    (Setting::Children, "--children"),
    (Setting::AllWaits, "--all-waits"),
    (Setting::Weight, "--weight"),
    (Setting::CpuWeight, "--weight cpu"),
    (Setting::Frames, "--frames"),
    (Setting::Ids, "--ids"),
    (Setting::ThreadGraph, "--graph threads"),
    (Setting::SampleIndex, "--sample-index"),
    (Setting::Mean, "--mean"),
    (Setting::DivideBy, "--divide-by"),
    (Setting::Normalize, "--normalize"),
    (Setting::Focus, "--focus"),
    (Setting::Ignore, "--ignore"),
    (Setting::Hide, "--hide"),
    (Setting::Show, "--show"),
    (Setting::ShowFrom, "--show-from"),
    (Setting::PruneFrom, "--prune-from"),
    (Setting::TagFocus, "--tagfocus"),
    (Setting::TagIgnore, "--tagignore"),
    (Setting::TagShow, "--tagshow"),
    (Setting::TagHide, "--taghide"),
    (Setting::TagRoot, "--tagroot"),
    (Setting::TagLeaf, "--tagleaf"),
    (Setting::NodeCount, "--nodecount"),
    (Setting::NodeFraction, "--nodefraction"),
    (Setting::EdgeFraction, "--edgefraction"),
    (Setting::Base, "--base"),
    (Setting::DiffBase, "--diff-base"),
    (Setting::SymbolPath, "--symbol-path"),
    (Setting::SymbolTimeout, "--symbol-timeout"),
    (Setting::Kallsyms, "--kallsyms"),
    (Setting::SourcePath, "--source-path"),
    (Setting::HtmlSource, "--source"),
    (Setting::Json, "--json"),
    (Setting::Tsv, "--tsv"),
    (Setting::DwarfStacks, "--call-graph dwarf"),
];

pub(super) fn wording() -> Wording {
    Wording::new(spell)
}

fn spell(term: Term) -> String {
    let spelling = match term {
        Term::Report(name) => Some(format!("wakegraph {name}")),
        Term::WholeReport(name @ ("summary" | "chains" | "processes" | "exits" | "waits")) => {
            Some(format!("wakegraph {name} --json"))
        }
        Term::WholeReport(name) => Some(format!("wakegraph {name} --trim=false")),
        _ => FLAGS
            .iter()
            .find(|&&(setting, _)| term == Term::Setting(setting))
            .map(|&(_, flag)| flag.to_owned()),
    };
    spelling.unwrap_or_else(|| term.to_string())
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::args::Cli;

    #[test]
    fn every_setting_is_spelled_as_a_flag_that_the_program_has() {
        let mut definition = Cli::command();
        definition.build();
        let arguments = definition
            .get_subcommands()
            .flat_map(clap::Command::get_arguments);
        let flags: Vec<_> = arguments
            .filter_map(|flag| Some(format!("--{}", flag.get_long()?)))
            .collect();
        for &setting in Setting::ALL {
            let spelling = spell(Term::Setting(setting));
            let flag = spelling.split(' ').next().unwrap();
            assert!(
                flags.iter().any(|known| known == flag),
                "{setting:?} is {spelling}"
            );
        }
    }
}
