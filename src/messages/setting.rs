//! The one table of options, from which come their names in messages, at the prompt and in URLs.

/// Gives the table to a macro. A row has a variant of [`Setting`] and the option's name, which with
/// dashes is its flag. Then comes its field in [`crate::QueryOptions`] with its kind of value, or
/// else what the library calls it.
macro_rules! with_settings {
    ($expand:ident) => {
        $expand! {
            pprof {
                CallTree: "call_tree", profile.call_tree as switch;
                CompactLabels: "compact_labels", profile.compact_labels as switch;
                DivideBy: "divide_by", profile.divide_by as optional;
                DropNegative: "drop_negative", profile.drop_negative as switch;
                EdgeFraction: "edgefraction", profile.edge_fraction as optional;
                Focus: "focus", profile.focus as optional;
                Granularity: "granularity", profile.granularity as choice;
                Hide: "hide", profile.hide as optional;
                Ignore: "ignore", profile.ignore as optional;
                IntelSyntax: "intel_syntax", profile.intel_syntax as switch;
                Mean: "mean", profile.mean as switch;
                NodeCount: "nodecount", profile.node_count as count;
                NodeFraction: "nodefraction", profile.node_fraction as optional;
                NoInlines: "noinlines", profile.no_inlines as switch;
                Normalize: "normalize", profile.normalize as switch;
                PruneFrom: "prune_from", profile.prune_from as optional;
                RelativePercentages: "relative_percentages", profile.relative_percentages as switch;
                SampleIndex: "sample_index", profile.sample_index as optional;
                Show: "show", profile.show as optional;
                ShowFrom: "show_from", profile.show_from as optional;
                ShowColumns: "showcolumns", profile.show_columns as switch;
                Sort: "sort", profile.sort_by_cum as sort;
                TagFocus: "tagfocus", profile.tag_focus as optional;
                TagHide: "taghide", profile.tag_hide as optional;
                TagIgnore: "tagignore", profile.tag_ignore as optional;
                TagLeaf: "tagleaf", profile.tag_leaf as list;
                TagRoot: "tagroot", profile.tag_root as list;
                TagShow: "tagshow", profile.tag_show as optional;
                Trim: "trim", profile.no_trim as negated;
                Unit: "unit", profile.unit as optional;
            }
            ours {
                AllProcesses: "all_processes", trace.all_processes as switch;
                AllWakeups: "all_wakeups", trace.all_wakeups as switch;
                Children: "children", trace.children as switch;
                Frames: "frames", trace.frames as optional_choice;
                From: "from", trace.from_s as seconds;
                Graph: "graph", trace.graph as choice;
                IdleOnly: "idle_only", trace.idle_only as switch;
                Ids: "ids", trace.ids as optional_choice;
                Inverted: "inverted", profile.inverted as switch;
                Processes: "process", trace.processes as list;
                Side: "side", trace.side as optional_choice;
                Threads: "thread", trace.threads as list;
                To: "to", trace.to_s as seconds;
                Weight: "weight", trace.weight as optional_choice;
            }
            mentioned {
                AllWaits: "all_waits", "`all_waits`";
                Base: "base", "`BaseKind::Subtract`";
                BothSides: "side both", "`Side::Both`";
                CpuWeight: "weight cpu", "`Weight::Cpu`";
                DiffBase: "diff_base", "`BaseKind::Diff`";
                DwarfStacks: "call_graph dwarf", "DWARF call graphs";
                HtmlSource: "source", "`html.source`";
                Json: "json", "JSON";
                Kallsyms: "kallsyms", "`SymbolOptions::kallsyms`";
                RanSide: "side ran", "`Side::Ran`";
                SourcePath: "source_path", "`SymbolOptions::source_paths`";
                SymbolPath: "symbol_path", "`SymbolOptions::paths`";
                SymbolTimeout: "symbol_timeout", "`SymbolOptions::timeout`";
                Tsv: "tsv", "TSV";
                WakerSide: "side waker", "`Side::Waker`";
            }
        }
    };
}
#[cfg(feature = "cli")]
pub(crate) use with_settings;

macro_rules! declare {
    (
        pprof { $($pprof:tt)* }
        ours { $($ours:tt)* }
        mentioned { $($mentioned:tt)* }
    ) => {
        declare! { [$($pprof)* $($ours)*] [$($mentioned)*] }
    };
    (
        [$($option:ident: $name:literal, $group:ident.$field:ident as $kind:ident;)*]
        [$($other:ident: $other_name:literal, $words:literal;)*]
    ) => {
        /// An option, or an option with one of its values.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Setting {
            $(#[doc = concat!("`", stringify!($group), ".", stringify!($field), "`")] $option,)*
            $(#[doc = $words] $other,)*
        }

        impl Setting {
            /// Every setting.
            pub const ALL: &[Self] = &[$(Self::$option,)* $(Self::$other,)*];

            pub(super) fn in_library_words(self) -> &'static str {
                match self {
                    $(Self::$option => concat!("`", stringify!($field), "`"),)*
                    $(Self::$other => $words,)*
                }
            }

            /// The name at the prompt and in URLs, and then any value.
            #[cfg(feature = "cli")]
            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Self::$option => $name,)*
                    $(Self::$other => $other_name,)*
                }
            }
        }
    };
}
with_settings!(declare);
