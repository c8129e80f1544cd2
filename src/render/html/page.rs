//! What an HTML report is made from.

use crate::graph::Drawing;
use crate::profile::{Profile, View};
use crate::symbols::{AnnotatedCode, AnnotatedSource};
use crate::wakeups::{Chain, IdleExits, Summary, WaitReport};

/// What an HTML report holds beyond the default.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct HtmlOptions {
    /// Embed the annotated source of the functions that match this regular expression.
    pub source: Option<String>,
    /// Embed the full command lines of the traced processes.
    pub command_lines: bool,
    /// The command that made the report, to show in it.
    pub command: Option<String>,
    /// The command that draws the same graph, to which the page adds the reader's filters.
    pub graph_command: Option<String>,
}

/// What an HTML report shows. Start from [`Page::new`] and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Page {
    /// The stacks.
    pub view: View,
    /// What the report is of, such as the inputs' file names.
    pub title: String,
    /// What was analysed, as (label, value): files, base, window, filters.
    pub facts: Vec<(String, String)>,
    /// The command that made the report.
    pub command: Option<String>,
    /// The command that draws its graph, to which the page adds the reader's filters.
    pub graph_command: Option<String>,
    /// What limits the trust in it.
    pub warnings: Vec<String>,
    /// Source to embed.
    pub source: Vec<AnnotatedSource>,
    /// Machine code to embed, under its source lines where those are there.
    pub code: Vec<AnnotatedCode>,
    /// The profile to offer for download, if not the view's own.
    pub download: Option<Profile>,
    /// The picture under the findings, from [`crate::render::draw_wakes`].
    pub wake_graph: Option<Drawing>,
    /// Sections of your own, each a heading and its text. An empty line starts a new paragraph.
    pub sections: Vec<(String, String)>,
    /// `None` unless the report is about wakeups.
    pub(crate) trace: Option<TracePage>,
}

impl Page {
    /// The report on a view alone.
    pub fn new(view: View) -> Self {
        Self {
            title: view.program().map_or_else(|| view.measure(), str::to_owned),
            warnings: view.warnings().iter().map(ToString::to_string).collect(),
            view,
            facts: Vec::new(),
            command: None,
            graph_command: None,
            source: Vec::new(),
            code: Vec::new(),
            download: None,
            wake_graph: None,
            sections: Vec::new(),
            trace: None,
        }
    }
}

/// What a [`Page`] about wakeups shows beside the stacks.
#[derive(Clone, Debug, Default)]
pub(crate) struct TracePage {
    /// The findings, totals and threads.
    pub summary: Summary,
    /// The wake chains.
    pub chains: Vec<Chain>,
    /// Why the CPUs left idle. Its warnings are shown beside it.
    pub exits: Option<IdleExits>,
    /// Why threads were late.
    pub waits: Option<WaitReport>,
    /// The view's stacks under other weights, each with the name that its option takes. `ran`
    /// stands for wakeups on that side.
    pub other_weights: Vec<(String, View)>,
    /// (pid, command line)
    pub command_lines: Vec<(u32, String)>,
}
