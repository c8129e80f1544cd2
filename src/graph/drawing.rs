//! A graph ready to draw: what `dot`, `svg` and `html` all show, whatever it was made from.

/// All text is raw. Each writer escapes it for its own language.
#[derive(Clone, Debug, Default)]
pub(crate) struct Drawing {
    pub title: String,
    pub legend: Vec<String>,
    /// The labels of the boxes that group nodes.
    pub clusters: Vec<String>,
    pub nodes: Vec<DrawnNode>,
    pub edges: Vec<DrawnEdge>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum NodeShape {
    #[default]
    Function,
    /// A thread or a process.
    Thread,
    Interrupt,
    /// A nodelet that hangs from a function.
    Tag,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct DrawnNode {
    /// The whole name, for searching.
    pub name: String,
    /// Short lines: the name, then the weights.
    pub label: Vec<String>,
    pub tooltip: String,
    pub shape: NodeShape,
    pub font_points: f64,
    /// The cumulative weight's share of the total, from -1 to 1. It gives the colour.
    pub share: f64,
    pub cluster: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum EdgeStyle {
    #[default]
    Call,
    /// Stands for calls through nodes that were removed.
    Residual,
    Wakes,
    /// Holds a nodelet.
    Tag,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct DrawnEdge {
    /// Indexes into the nodes. The arrow points at `to`.
    pub from: usize,
    pub to: usize,
    pub label: Vec<String>,
    pub tooltip: String,
    pub style: EdgeStyle,
    /// The weight's share of the total, from -1 to 1. It gives colour, width and layout weight.
    pub share: f64,
    /// Lay `to` out above `from`. Calls on the woken side of a joined graph point upwards, so
    /// that the two sides meet at their innermost frames.
    pub points_up: bool,
}
