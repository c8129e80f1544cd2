//! `calltree`: the merged stacks, indented.

use std::io::Write;

use super::lines::write_lines;
use crate::Result;
use crate::graph::{CallTree, Pruning};
use crate::profile::{FOLDED_JOINT, View};
use crate::render::renderer::Renderer;
use crate::text::Terminal;

/// Deeper rows give their depth as a number, or a deep stack would print its square in spaces.
const MOST_INDENTS: usize = 64;

/// The merged call tree, indented, with self and total.
#[derive(Clone, Copy, Debug, Default)]
pub struct IndentedTree;

impl Renderer for IndentedTree {
    fn render(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        write(&view.flattened(FOLDED_JOINT), out)
    }
}

fn write(view: &View, out: &mut dyn Write) -> Result<()> {
    let pruning = Pruning::USUAL.unless_asked(view.options());
    let inverted = view.options().inverted;
    let mut tree = CallTree::new(view, inverted, pruning.node_fraction);
    let wide_nodes = tree.nodes().len() - 1;
    if let Some(count) = pruning.node_count {
        tree.keep_widest(count);
    }
    let root = tree.nodes()[0];
    let rows = &tree.nodes()[1..];
    let smallest = rows
        .iter()
        .map(|node| node.cum.value().abs())
        .filter(|&size| size > 0)
        .min();
    let format = view
        .format()
        .fitted(smallest.unwrap_or(view.total()), view.total());

    let mut legend = view.legend(&format);
    legend.extend(view.emptiness_note());
    let shown = root.cum.value();
    legend.push(view.showing("stacks", shown, &format));
    if !root.flat.is_zero() {
        legend.push(format!(
            "Samples without a stack account for {}",
            format.text(root.flat.value())
        ));
    }
    if tree.dropped_branches() > 0 {
        let count = tree.dropped_branches();
        let least = format.text(tree.least_width());
        legend.push(format!(
            "Dropped {count} {} (total < {least})",
            if count == 1 { "branch" } else { "branches" }
        ));
    }
    if rows.len() < wide_nodes {
        legend.push(format!(
            "Showing top {} nodes out of {wide_nodes}",
            rows.len()
        ));
    }
    write_lines(legend, out)?;

    writeln!(
        out,
        "      self  self%      total total%  {}",
        if inverted {
            "function, then its callers"
        } else {
            "function"
        }
    )?;
    for node in rows {
        // An inverted tree starts at the frames where the weight was spent.
        let own = match (inverted, node.depth) {
            (false, _) => node.flat.value(),
            (true, 1) => node.cum.value(),
            (true, _) => 0,
        };
        for value in [own, node.cum.value()] {
            write!(
                out,
                "{:>10} {:>6} ",
                Terminal(&format.text(value)),
                view.percent(value, view.total())
            )?;
        }
        let indent = 2 * (node.depth - 1).min(MOST_INDENTS);
        let depth = if node.depth - 1 > MOST_INDENTS {
            format!("[{}] ", node.depth)
        } else {
            String::new()
        };
        writeln!(
            out,
            " {:indent$}{depth}{}",
            "",
            Terminal(node.frame.map_or("", |frame| view.name(frame)))
        )?;
    }
    Ok(())
}
