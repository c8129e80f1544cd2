//! The options and reports that a message can mention, which each program spells in its own way.

use std::fmt::{self, Display};

/// Something that a message mentions. It displays as a user of the library knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Term {
    /// An option.
    Setting(Setting),
    /// The report of this name.
    Report(&'static str),
    /// The report of this name, with nothing left out of it.
    WholeReport(&'static str),
}

impl Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Setting(setting) => f.write_str(setting.in_plain_words()),
            Self::Report(name) => write!(f, "the {name} report"),
            Self::WholeReport(name) => write!(f, "the whole {name} report"),
        }
    }
}

macro_rules! settings {
    ($($name:ident => $words:literal,)*) => {
        /// An option, or an option with one of its values.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Setting {
            $(#[doc = $words] $name,)*
        }

        impl Setting {
            /// Every setting.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            fn in_plain_words(self) -> &'static str {
                match self {
                    $(Self::$name => $words,)*
                }
            }
        }
    };
}

settings! {
    Processes => "`processes`",
    Threads => "`threads`",
    From => "`from_s`",
    To => "`to_s`",
    AllWakeups => "`all_wakeups`",
    Side => "`side`",
    WakerSide => "`Side::Waker`",
    BothSides => "`Side::Both`",
    Weight => "`weight`",
    CpuWeight => "`Weight::Cpu`",
    Frames => "`frames`",
    Ids => "`ids`",
    ThreadGraph => "`GraphKind::Threads`",
    SampleIndex => "`sample_index`",
    Mean => "`mean`",
    DivideBy => "`divide_by`",
    Normalize => "`normalize`",
    Focus => "`focus`",
    Ignore => "`ignore`",
    Hide => "`hide`",
    Show => "`show`",
    ShowFrom => "`show_from`",
    PruneFrom => "`prune_from`",
    TagFocus => "`tag_focus`",
    TagIgnore => "`tag_ignore`",
    TagShow => "`tag_show`",
    TagHide => "`tag_hide`",
    TagRoot => "`tag_root`",
    TagLeaf => "`tag_leaf`",
    NodeCount => "`node_count`",
    NodeFraction => "`node_fraction`",
    EdgeFraction => "`edge_fraction`",
    Base => "`base`",
    DiffBase => "`diff_base`",
    SymbolPath => "`symbols.paths`",
    SymbolTimeout => "`symbols.timeout`",
    Kallsyms => "`symbols.kallsyms`",
    SourcePath => "`symbols.source_paths`",
    HtmlSource => "`html.source`",
    Json => "JSON",
    Tsv => "TSV",
    DwarfStacks => "DWARF call graphs",
    RanSide => "`Side::Ran`",
    Children => "`children`",
    AllWaits => "`all_waits`",
}
