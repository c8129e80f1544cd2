//! Writes folded stacks, as FlameGraph and speedscope read them.

use std::io::Write;

use super::renderer::Renderer;
use crate::Result;
use crate::profile::{FOLDED_JOINT, FrameId, View};
use crate::util::text::Terminal;

/// A name that stays one frame on one line.
struct FoldedName(String);

impl FoldedName {
    fn new(name: &str) -> Self {
        Self(Terminal(name).to_string().replace(';', ":"))
    }
}

/// Folded stacks, sorted. In a diff each line has its net change, which may be negative.
#[derive(Clone, Copy, Debug, Default)]
pub struct Folded;

impl Renderer for Folded {
    fn render(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        let view = view.flattened(FOLDED_JOINT);
        let names: Vec<_> = view
            .frames()
            .iter()
            .map(|frame| FoldedName::new(frame.name()))
            .collect();
        let name = |frame: &FrameId| names[frame.index()].0.as_str();
        let is_shown = |sum: i64| sum > 0 || (sum < 0 && !view.options().drop_negative);
        let merged = view.merged_stacks();
        let mut stacks: Vec<_> = merged
            .iter()
            .filter(|(_, amount)| is_shown(amount.sum))
            .collect();
        stacks.sort_unstable_by(|&(a, _), &(b, _)| {
            let shared = a.iter().zip(b).take_while(|(a, b)| a == b).count();
            let key = |frame| (name(frame), frame);
            a.get(shared).map(key).cmp(&b.get(shared).map(key))
        });

        let mut frames = Vec::new();
        for (stack, amount) in stacks {
            frames.clear();
            frames.extend(stack.iter().map(name));
            if frames.is_empty() {
                frames.push("[no stack]");
            } else if view.options().inverted {
                frames.reverse();
            }
            writeln!(
                out,
                "{} {}",
                frames.join(";"),
                view.format().bare(amount.value())
            )?;
        }
        Ok(())
    }
}
