//! The options that pprof also has.

/// What counts as one row or node of a report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Granularity {
    /// A function name.
    #[default]
    Functions,
    /// A function name in one source file.
    #[cfg_attr(feature = "cli", value(name = "filefunctions"))]
    FileFunctions,
    /// A source file.
    Files,
    /// A source line.
    Lines,
    /// An instruction.
    Addresses,
}

/// Which samples of a profile a report shows, and how.
///
/// The filters on frames are regular expressions, found anywhere in a function's name, its source
/// file or its module's path.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ProfileOptions {
    /// The sample type to report, by name or number.
    pub sample_index: Option<String>,
    /// Divide each weight by that of the first sample type, which is usually a count.
    pub mean: bool,
    /// The unit to show values in, such as `ms` or `MB`. `auto` chooses one for each value.
    pub unit: Option<String>,
    /// Divide all values by this.
    pub divide_by: Option<f64>,
    /// Take percentages of what the filters leave, not of the whole profile.
    pub relative_percentages: bool,
    /// Scale the profile to its base's total before subtracting.
    pub normalize: bool,

    /// Keep the frames that the profile itself asks to have dropped.
    pub all_frames: bool,
    /// Keep only samples with a matching frame.
    pub focus: Option<String>,
    /// Drop samples with a matching frame.
    pub ignore: Option<String>,
    /// Drop matching frames.
    pub hide: Option<String>,
    /// Keep only matching frames.
    pub show: Option<String>,
    /// Drop the callers of the outermost matching frame, and samples without one.
    pub show_from: Option<String>,
    /// Drop the callees of the innermost function whose name matches.
    pub prune_from: Option<String>,

    /// Keep only samples with a matching label: `[KEY=]REGEX,...`, or a range like
    /// `[KEY=]4kb:1mb`.
    pub tag_focus: Option<String>,
    /// Drop samples with a matching label, written as for `tag_focus`.
    pub tag_ignore: Option<String>,
    /// Keep only labels whose key matches.
    pub tag_show: Option<String>,
    /// Drop labels whose key matches.
    pub tag_hide: Option<String>,
    /// Add the values of these labels as frames above the root, outermost first.
    pub tag_root: Vec<String>,
    /// Add the values of these labels as frames below the leaf, outermost first.
    pub tag_leaf: Vec<String>,

    /// What counts as one row or node.
    pub granularity: Granularity,
    /// Charge inlined functions to the function that they were inlined into.
    pub no_inlines: bool,
    /// Tell the columns of a source line apart.
    pub show_columns: bool,
    /// Give a function a node for each path that leads to it, in graphs and callgrind files.
    pub call_tree: bool,
    /// Start call trees, flame graphs and folded stacks at the innermost frames.
    pub inverted: bool,

    /// The most nodes to show; 0 is no limit. The default depends on the report.
    pub node_count: Option<usize>,
    /// Drop nodes below this share of the total. The default is 0.005.
    pub node_fraction: Option<f64>,
    /// Drop edges below this share of the total. The default is 0.001.
    pub edge_fraction: Option<f64>,
    /// Drop nothing, whatever `node_count`, `node_fraction` and `edge_fraction` say.
    pub no_trim: bool,
    /// Drop nodes whose weight is negative.
    pub drop_negative: bool,
    /// Sort by cumulative weight, not by flat weight.
    pub sort_by_cum: bool,
    /// Leave the profile's description out of text reports.
    pub compact_labels: bool,
    /// Show x86 machine code in Intel's syntax.
    pub intel_syntax: bool,
    /// A comment to add to the profile.
    pub comment: Option<String>,

    /// Home folders are written as `~`, once the filters have been applied.
    pub(crate) hides_homes: bool,
    /// Those of the symbol options, which also shorten the file names in reports.
    pub(crate) trim_paths: Vec<String>,
    pub(crate) source_paths: Vec<std::path::PathBuf>,
}
