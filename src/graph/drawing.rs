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
    /// Small lines below those, such as warnings.
    pub notes: Vec<String>,
    /// Its title is a headline, and it is read from left to right.
    pub is_wake_graph: bool,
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
    /// A thread or a pool of a wake graph, with its rows of code.
    Card,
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
    /// The rows of a [`NodeShape::Card`].
    pub rows: Vec<DrawnRow>,
    /// Red, green and blue, in place of the colour that its share gives.
    pub colour: Option<[u8; 3]>,
    /// A URL that it links to. Only `http` and `https` are followed.
    pub link: Option<String>,
    /// The ids of the threads that it stands for.
    pub(crate) tids: Vec<u32>,
}

impl DrawnNode {
    /// The link, unless a click on it could run something.
    pub(crate) fn web_link(&self) -> Option<&str> {
        self.link
            .as_deref()
            .filter(|url| url.starts_with("https://") || url.starts_with("http://"))
    }
}

/// A place in a thread's code.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DrawnRow {
    /// What the thread does there, such as `waits in`.
    pub verb: String,
    /// The function.
    pub name: String,
    /// A small line below; it may be empty.
    pub detail: String,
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
    /// Wakeups that came through threads that were removed.
    Shortened,
    /// The edge holds a [`NodeShape::Tag`].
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
    /// The edge's ends and its amount.
    pub tooltip: String,
    /// What it stands for.
    pub style: EdgeStyle,
    /// The amount's share of the total, from -1 to 1. It gives colour, width and layout weight.
    pub share: f64,
    /// Lay `to` out above `from`. Calls on the woken side of a joined graph point upwards, so
    /// that the two sides meet at their innermost frames.
    pub points_up: bool,
    /// The row of `from` at which it starts.
    pub from_row: Option<usize>,
    /// The row of `to` at which it ends.
    pub to_row: Option<usize>,
    /// Red, green and blue, in place of the colour that its style gives.
    pub colour: Option<[u8; 3]>,
    /// The values of the label `arrow` that its samples have in a page.
    pub(crate) arrow_ids: Vec<u32>,
}
