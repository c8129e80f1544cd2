//! `calltree`: the merged stacks, indented.

use std::io::Write;

use super::lines::write_lines;
use crate::Result;
use crate::graph::{CallTree, Pruning, TreeNode, TreeWalk};
use crate::profile::{FOLDED_JOINT, ValueFormat, View};
use crate::render::renderer::Renderer;
use crate::util::text::Terminal;

/// Deeper rows give their depth as a number, or a deep stack would print its square in spaces.
const MAX_INDENTS: usize = 64;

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
    if pruning.node_fraction == 0.0 && pruning.node_count.is_none() {
        // The whole tree may be too large to hold.
        let walk = TreeWalk::new(view, inverted, 0.0);
        let format = write_legend(view, walk.clone(), out)?;
        return write_rows(view, &format, walk, out);
    }
    let mut tree = CallTree::new(view, inverted, pruning.node_fraction);
    let wide_nodes = tree.nodes().len() - 1;
    if let Some(count) = pruning.node_count {
        tree.keep_widest(count);
    }
    let format = write_legend(view, tree.nodes().iter().copied(), out)?;
    if tree.dropped_branches() > 0 {
        let count = tree.dropped_branches();
        let noun = if count == 1 { "branch" } else { "branches" };
        write_lines(
            [format!(
                "Dropped {count} {noun} (total < {})",
                format.text(tree.least_width())
            )],
            out,
        )?;
    }
    let shown = tree.nodes().len() - 1;
    if shown < wide_nodes {
        writeln!(out, "Showing top {shown} nodes out of {wide_nodes}")?;
    }
    write_rows(view, &format, tree.nodes().iter().copied(), out)
}

/// Returns the format that suits these nodes, of which the first is the root.
fn write_legend(
    view: &View,
    mut nodes: impl Iterator<Item = TreeNode>,
    out: &mut dyn Write,
) -> Result<ValueFormat> {
    let root = nodes.next().unwrap_or_default();
    let smallest = nodes
        .map(|node| node.cum.value().abs())
        .filter(|&size| size > 0)
        .min();
    let format = view
        .format()
        .fitted(smallest.unwrap_or(view.total()), view.total());
    let mut legend = view.legend(&format);
    legend.extend(view.emptiness_note());
    legend.push(view.showing("stacks", root.cum.value(), &format));
    if !root.flat.is_zero() {
        legend.push(format!(
            "Samples without a stack account for {}",
            format.text(root.flat.value())
        ));
    }
    write_lines(legend, out)?;
    Ok(format)
}

fn write_rows(
    view: &View,
    format: &ValueFormat,
    nodes: impl Iterator<Item = TreeNode>,
    out: &mut dyn Write,
) -> Result<()> {
    let inverted = view.options().inverted;
    let heading = if inverted {
        "function, then its callers"
    } else {
        "function"
    };
    writeln!(out, "      self  self%      total total%  {heading}")?;
    let cells_of = |value| {
        format!(
            "{:>10} {:>6} ",
            Terminal(&format.text(value)),
            view.percent(value, view.total())
        )
    };
    let zero = cells_of(0);
    // Most rows of a large tree are links of a chain, which have the total of the row before.
    let mut last = (0, zero.clone());
    let mut names = vec![None; view.frames().iter().len()];
    for node in nodes {
        let Some(frame) = node.frame else { continue };
        // An inverted tree starts at the frames where the weight was spent.
        let own = match (inverted, node.depth) {
            (false, _) => node.flat.value(),
            (true, 1) => node.cum.value(),
            (true, _) => 0,
        };
        for value in [own, node.cum.value()] {
            if value != 0 && value != last.0 {
                last = (value, cells_of(value));
            }
            out.write_all(if value == 0 { &zero } else { &last.1 }.as_bytes())?;
        }
        out.write_all(&[b' '; 1 + 2 * MAX_INDENTS][..1 + 2 * (node.depth - 1).min(MAX_INDENTS)])?;
        if node.depth - 1 > MAX_INDENTS {
            write!(out, "[{}] ", node.depth)?;
        }
        let name =
            names[frame.index()].get_or_insert_with(|| format!("{}\n", Terminal(view.name(frame))));
        out.write_all(name.as_bytes())?;
    }
    Ok(())
}
