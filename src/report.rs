//! The reports that can be written.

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
    /// The same for the functions that match a regular expression.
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
}

/// How a report that is a table is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TableFormat {
    /// For a terminal; long tables are cut.
    #[default]
    Text,
    /// Everything, as JSON.
    Json,
    /// Every row, separated by tabs.
    Tsv,
}
