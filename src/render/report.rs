//! The reports that can be written.

use super::TableFormat;

/// A report, named as its command is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Report {
    /// Findings, totals and threads of a trace.
    Summary(TableFormat),
    /// The commonest wake chains of a trace.
    Chains(TableFormat),
    /// The processes in a trace.
    Processes(TableFormat),
    /// Functions by weight.
    Top,
    /// Each function with its callers and callees.
    Tree,
    /// The callers and callees of the functions that match a regular expression.
    Peek(String),
    /// Every stack.
    Traces,
    /// The weight of each label value.
    Tags,
    /// The profile's comments.
    Comments,
    /// The whole profile as text.
    Raw,
    /// The merged call tree, indented.
    CallTree,
    /// The annotated source of the functions that match a regular expression.
    List(String),
    /// The annotated machine code of the functions that match a regular expression or address.
    Disasm(String),
    /// The graph for Graphviz.
    Dot,
    /// The findings, and the wake graph in Mermaid, for an issue or a comment.
    Markdown,
    /// The graph, drawn.
    Svg,
    /// A flame graph as SVG.
    FlameGraph,
    /// A file for KCachegrind.
    Callgrind,
    /// A gzipped pprof profile.
    Pprof,
    /// A profile for the Firefox Profiler.
    Firefox,
    /// Folded stacks.
    Folded,
    /// One interactive page.
    Html,
    /// Why the CPUs of a trace left idle.
    Exits(TableFormat),
    /// Why the threads of a trace were late.
    Waits(TableFormat),
    /// The rows of `Top` as a gzipped pprof profile.
    TopProto,
}

/// What a report shows of a trace, unless the options say otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReportKind {
    /// Counts by thread.
    Threads,
    /// The woken stacks, down to the program's own code.
    Stacks,
    /// The woken stacks with every frame.
    WholeStacks,
    /// Both sides, joined.
    Graph,
    /// Each side as sample types of its own.
    Costs,
    /// Each side as sample types of its own, with every frame.
    Export,
    /// Each wakeup, with its time.
    Timeline,
}

impl Report {
    /// Whether it shows each wakeup of a trace, so that its memory follows their number.
    pub(crate) fn needs_timeline(&self) -> bool {
        self.kind() == ReportKind::Timeline
    }

    pub(crate) fn is_page_or_picture(&self) -> bool {
        matches!(self, Self::Html | Self::Dot | Self::Svg | Self::FlameGraph)
    }

    /// Whether it is a file to pass on, and not text to read at once.
    pub(crate) fn is_export(&self) -> bool {
        self.is_page_or_picture()
            || matches!(
                self,
                Self::Callgrind | Self::Pprof | Self::TopProto | Self::Firefox | Self::Folded
            )
    }

    /// Whether it is one that pprof writes the same way.
    pub(crate) fn is_in_pprof(&self) -> bool {
        matches!(
            self,
            Self::Top
                | Self::Tree
                | Self::Peek(_)
                | Self::Traces
                | Self::Tags
                | Self::Comments
                | Self::Raw
                | Self::List(_)
                | Self::Disasm(_)
                | Self::Pprof
                | Self::TopProto
        )
    }

    pub(crate) fn kind(&self) -> ReportKind {
        match self {
            Self::Summary(_)
            | Self::Chains(_)
            | Self::Processes(_)
            | Self::Exits(_)
            | Self::Waits(_) => ReportKind::Threads,
            Self::Top
            | Self::Tree
            | Self::Peek(_)
            | Self::Tags
            | Self::Comments
            | Self::CallTree
            | Self::List(_)
            | Self::Disasm(_)
            | Self::FlameGraph
            | Self::TopProto
            | Self::Folded => ReportKind::Stacks,
            Self::Traces | Self::Raw => ReportKind::WholeStacks,
            Self::Dot | Self::Svg | Self::Html | Self::Markdown => ReportKind::Graph,
            Self::Callgrind => ReportKind::Costs,
            Self::Pprof => ReportKind::Export,
            Self::Firefox => ReportKind::Timeline,
        }
    }
}
