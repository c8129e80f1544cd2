//! How much of a graph or tree to leave out.

use crate::profile::{ProfileOptions, View};

/// How much of a graph or tree to leave out. The default is nothing.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Pruning {
    /// The most nodes to keep.
    pub node_count: Option<usize>,
    /// Drop nodes below this share of the total.
    pub node_fraction: f64,
    /// Drop edges below this share of the total.
    pub edge_fraction: f64,
}

impl Pruning {
    /// pprof's fractions, with no limit on the count.
    pub const USUAL: Self = Self {
        node_count: None,
        node_fraction: 0.005,
        edge_fraction: 0.001,
    };

    /// What the view's options ask for, or else as much as keeps a picture readable.
    pub(crate) fn for_drawing(view: &View) -> Self {
        // Threads and wakers take room, and bring many light edges.
        let usual = match view.has_threads() || view.is_joined() {
            true => Self {
                edge_fraction: 0.01,
                ..Self::USUAL.with_node_count(30)
            },
            false => Self::USUAL.with_node_count(80),
        };
        usual.unless_asked(view.options())
    }

    /// Keeps at most this many nodes. 0 is no limit.
    #[must_use]
    pub fn with_node_count(self, count: usize) -> Self {
        Self {
            node_count: (count > 0).then_some(count),
            ..self
        }
    }

    /// What the options ask for, with these values where they are silent.
    #[must_use]
    pub(crate) fn unless_asked(self, options: &ProfileOptions) -> Self {
        if options.no_trim {
            return Self::default();
        }
        Self {
            node_fraction: options.node_fraction.unwrap_or(self.node_fraction),
            edge_fraction: options.edge_fraction.unwrap_or(self.edge_fraction),
            ..options
                .node_count
                .map_or(self, |count| self.with_node_count(count))
        }
    }
}
