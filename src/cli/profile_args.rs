//! The options that pprof also has.

use crate::Result;
use crate::profile::{Granularity, ProfileOptions};

#[derive(Debug, clap::Args)]
pub(super) struct ProfileArgs {
    #[command(flatten)]
    values: ValueArgs,
    #[command(flatten)]
    filters: FilterArgs,
    #[command(flatten)]
    layout: LayoutArgs,
}

#[derive(Debug, clap::Args)]
// As in pprof, the last of a repeated option counts, so that a script's defaults can be overridden.
#[command(next_help_heading = "Values", args_override_self = true)]
struct ValueArgs {
    /// The sample type to report, by name or number
    #[arg(long, value_name = "TYPE")]
    sample_index: Option<String>,
    /// Divide each weight by that of the first sample type, which is usually a count
    #[arg(long)]
    mean: bool,
    /// Show values in this unit, such as ms or MB; auto chooses one for each value
    #[arg(long, value_name = "UNIT")]
    unit: Option<String>,
    /// Divide all values by this
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    divide_by: Option<f64>,
    /// Take percentages of what the filters leave
    #[arg(long)]
    relative_percentages: bool,
    /// Scale the input to its base's total before subtracting
    #[arg(long, help_heading = "Comparing")]
    normalize: bool,
    /// Drop what decreased
    #[arg(long, help_heading = "Comparing")]
    drop_negative: bool,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Filters")]
struct FilterArgs {
    /// Keep only samples with a frame whose function, file or module matches
    #[arg(long, value_name = "RE")]
    focus: Option<String>,
    /// Drop samples with a matching frame
    #[arg(long, value_name = "RE")]
    ignore: Option<String>,
    /// Drop matching frames
    #[arg(long, value_name = "RE")]
    hide: Option<String>,
    /// Keep only matching frames
    #[arg(long, value_name = "RE")]
    show: Option<String>,
    /// Drop the callers of the outermost matching frame, and samples without one
    #[arg(long, value_name = "RE")]
    show_from: Option<String>,
    /// Drop the callees of the innermost matching function
    #[arg(long, value_name = "RE")]
    prune_from: Option<String>,
    /// Keep the frames that the profile itself asks to have dropped
    #[arg(long)]
    all_frames: bool,
    /// Keep only samples with a matching label: RE, KEY=RE, or a range such as bytes=4kb:1mb
    #[arg(long, value_name = "FILTER")]
    tagfocus: Option<String>,
    /// Drop samples with a matching label
    #[arg(long, value_name = "FILTER")]
    tagignore: Option<String>,
    /// Keep only labels whose key matches
    #[arg(long, value_name = "RE")]
    tagshow: Option<String>,
    /// Drop labels whose key matches
    #[arg(long, value_name = "RE")]
    taghide: Option<String>,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Rows and nodes")]
struct LayoutArgs {
    #[arg(
        long,
        value_name = "LEVEL",
        default_value = "functions",
        ignore_case = true,
        hide_possible_values = true
    )]
    #[arg(
        help = "What counts as one row or node: functions, filefunctions, files, lines or \
                addresses"
    )]
    granularity: Granularity,
    /// Charge inlined functions to the function that they were inlined into
    #[arg(long)]
    noinlines: bool,
    /// Tell the columns of a source line apart
    #[arg(long)]
    showcolumns: bool,
    /// Add the values of these labels as frames above the root
    #[arg(long, value_name = "KEYS", value_delimiter = ',')]
    tagroot: Vec<String>,
    /// Add the values of these labels as frames below the leaf
    #[arg(long, value_name = "KEYS", value_delimiter = ',')]
    tagleaf: Vec<String>,
    /// In graphs and callgrind files, give a function a node for each path to it
    #[arg(long)]
    call_tree: bool,
    /// Start call trees, flame graphs and folded stacks at the innermost frames
    #[arg(long)]
    inverted: bool,
    /// Show at most this many nodes; 0 is all [default: 80 in tree and graphs, 30 in a trace's
    /// graph]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    nodecount: Option<i64>,
    /// Drop nodes below this share of the total [default: 0.005]
    #[arg(long, value_name = "F", allow_negative_numbers = true)]
    nodefraction: Option<f64>,
    /// Drop edges below this share of the total [default: 0.001, or 0.01 in a trace's graph]
    #[arg(long, value_name = "F", allow_negative_numbers = true)]
    edgefraction: Option<f64>,
    /// With --trim=false, drop no nodes and no edges
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true")]
    #[arg(value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    trim: Option<bool>,
    /// Sort by cumulative weight
    #[arg(long)]
    cum: bool,
    /// Leave the profile's description out of text reports
    #[arg(long, help_heading = "Output")]
    compact_labels: bool,
    /// Show x86 machine code in Intel's syntax
    #[arg(long, help_heading = "Output")]
    intel_syntax: bool,
    /// Add a comment to the profile
    #[arg(long, value_name = "TEXT", help_heading = "Output")]
    add_comment: Option<String>,
}

impl ProfileArgs {
    pub fn into_options(self) -> Result<ProfileOptions> {
        let Self {
            values,
            filters,
            layout,
        } = self;
        let options = ProfileOptions {
            sample_index: values.sample_index.filter(|name| !name.is_empty()),
            mean: values.mean,
            unit: values.unit,
            divide_by: values.divide_by,
            relative_percentages: values.relative_percentages,
            normalize: values.normalize,
            drop_negative: values.drop_negative,
            all_frames: filters.all_frames,
            focus: filters.focus,
            ignore: filters.ignore,
            hide: filters.hide,
            show: filters.show,
            show_from: filters.show_from,
            prune_from: filters.prune_from,
            tag_focus: filters.tagfocus,
            tag_ignore: filters.tagignore,
            tag_show: filters.tagshow,
            tag_hide: filters.taghide,
            tag_root: layout.tagroot,
            tag_leaf: layout.tagleaf,
            granularity: layout.granularity,
            no_inlines: layout.noinlines,
            show_columns: layout.showcolumns,
            call_tree: layout.call_tree,
            inverted: layout.inverted,
            // pprof's -1 asks for the default.
            node_count: layout.nodecount.and_then(|count| count.try_into().ok()),
            node_fraction: layout.nodefraction,
            edge_fraction: layout.edgefraction,
            no_trim: layout.trim == Some(false),
            sort_by_cum: layout.cum,
            compact_labels: layout.compact_labels,
            intel_syntax: layout.intel_syntax,
            comment: layout.add_comment,
            ..ProfileOptions::default()
        };
        options.check()?;
        Ok(options)
    }
}
