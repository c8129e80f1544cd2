//! A graph ready to draw: what DOT, SVG and HTML all show, whatever it was made from.

/// A graph with its labels, sizes and colours chosen, but not yet its layout.
///
/// All text is raw. Each renderer escapes it for its own language.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Drawing {
    /// What it is of, in a few words.
    pub title: String,
    /// The lines above it.
    pub legend: Vec<String>,
    /// The labels of the boxes that group nodes.
    pub clusters: Vec<String>,
    /// The boxes.
    pub nodes: Vec<DrawnNode>,
    /// The arrows.
    pub edges: Vec<DrawnEdge>,
}

/// What a node stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum NodeShape {
    /// Code.
    #[default]
    Function,
    /// A thread or a process.
    Thread,
    /// An interrupt.
    Interrupt,
    /// The labels of the samples that end in a function, which it hangs from.
    Tag,
}

/// A box.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DrawnNode {
    /// The whole name, for searching.
    pub name: String,
    /// The name as short lines.
    pub name_lines: Vec<String>,
    /// The amounts, which go below the name.
    pub amount_lines: Vec<String>,
    /// The whole name and the amounts.
    pub tooltip: String,
    /// What it stands for.
    pub shape: NodeShape,
    /// The size of its name.
    pub font_points: f64,
    /// The cumulative amount's share of the total, from -1 to 1. It gives the colour.
    pub share: f64,
    /// An index into the clusters.
    pub cluster: Option<usize>,
}

/// What an edge stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum EdgeStyle {
    /// A call.
    #[default]
    Call,
    /// Calls through nodes that were removed.
    Residual,
    /// A wakeup.
    Wakes,
    /// It holds a [`NodeShape::Tag`].
    Tag,
}

/// An arrow.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DrawnEdge {
    /// An index into the nodes.
    pub from: usize,
    /// The node that it points at.
    pub to: usize,
    /// Short lines beside it.
    pub label: Vec<String>,
    /// Its ends and its amount.
    pub tooltip: String,
    /// What it stands for.
    pub style: EdgeStyle,
    /// The amount's share of the total, from -1 to 1. It gives colour, width and layout weight.
    pub share: f64,
    /// Lay `to` out above `from`. Calls on the woken side of a joined graph point upwards, so
    /// that the two sides meet at their innermost frames.
    pub points_up: bool,
}
