//! Writes folded stacks, as FlameGraph and speedscope read them.

use std::io::Write;

use super::terminal::Terminal;
use crate::Result;
use crate::profile::{FrameId, View};

/// A name that stays one frame on one line.
struct FoldedName(String);

impl FoldedName {
    fn new(name: &str) -> Self {
        Self(Terminal(name).to_string().replace(';', ":"))
    }
}

/// Lines are sorted by stack. In a diff each has its net change, which may be negative.
pub(crate) fn write(view: &View, out: &mut dyn Write) -> Result<()> {
    let names: Vec<_> = view
        .frames
        .iter()
        .map(|frame| FoldedName::new(view.text(frame.name)))
        .collect();
    let name = |frame: &FrameId| names[frame.index()].0.as_str();
    let (stacks, weights) = view.merged_stacks();
    let is_shown = |sum: i64| sum > 0 || (sum < 0 && !view.options.drop_negative);
    let mut order: Vec<u32> = (0..stacks.len() as u32)
        .filter(|&stack| is_shown(weights[stack as usize].sum))
        .collect();
    order.sort_unstable_by(|&a, &b| {
        let a = stacks.get(a);
        let b = stacks.get(b);
        let shared = a.iter().zip(b).take_while(|(a, b)| a == b).count();
        let key = |frame| (name(frame), frame);
        a.get(shared).map(key).cmp(&b.get(shared).map(key))
    });
    let mut frames = Vec::new();
    for stack in order {
        frames.clear();
        frames.extend(stacks.get(stack).iter().map(name));
        if frames.is_empty() {
            frames.push("[no stack]");
        } else if view.options.inverted {
            frames.reverse();
        }
        writeln!(
            out,
            "{} {}",
            frames.join(";"),
            view.format.bare(weights[stack as usize].value())
        )?;
    }
    Ok(())
}
