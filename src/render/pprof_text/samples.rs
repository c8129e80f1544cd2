//! What the samples and the header hold: every stack, the labels, and the comments.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Write;

use super::lines::write_lines;
use crate::Result;
use crate::profile::{FOLDED_JOINT, LabelValue, LabelsId, Quantity, View};
use crate::render::renderer::Renderer;
use crate::util::text::{Percent, Terminal};

const RULE: &str = "-----------+-------------------------------------------------------";
/// Far above any real key, and keeps a huge one from being repeated as spaces.
const MAX_MARGIN_CHARS: usize = 1_000;

/// The profile's comments.
#[derive(Clone, Copy, Debug, Default)]
pub struct Comments;

impl Renderer for Comments {
    fn render(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        Ok(write_lines(
            view.profile()
                .comments()
                .flat_map(|comment| comment.split('\n')),
            out,
        )?)
    }
}

/// Every stack.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traces;

impl Renderer for Traces {
    fn render(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        let view = &view.flattened(FOLDED_JOINT);
        write_lines(view.description(view.format()), out)?;
        let frames = view.frames();
        let labels: Vec<_> = view
            .profile()
            .label_sets()
            .map(|set| label_lines(view, set))
            .collect();
        let names: Vec<_> = frames
            .iter()
            .map(|frame| Terminal(frame.name()).to_string())
            .collect();
        for sample in view
            .profile()
            .samples()
            .filter(|sample| !sample.stack.is_empty())
        {
            writeln!(out, "{RULE}")?;
            write_lines(&labels[sample.labels.index()], out)?;
            write!(
                out,
                "{:>10}",
                Terminal(&view.format().text(view.amount(&sample).value()))
            )?;
            for (depth, step) in frames.of(sample.stack).rev().enumerate() {
                let margin = if depth == 0 { "   " } else { "             " };
                let end = if step.is_inline { " (inline)\n" } else { "\n" };
                for part in [margin, &names[step.frame.index()], end] {
                    out.write_all(part.as_bytes())?;
                }
            }
        }
        Ok(writeln!(out, "{RULE}")?)
    }
}

/// A line for each key: those with texts, then those with numbers.
fn label_lines(view: &View, set: LabelsId) -> Vec<String> {
    let mut values = BTreeMap::<_, Vec<String>>::new();
    for label in view.profile().labels(set) {
        let value = match label.value {
            LabelValue::Text(text) => text.to_owned(),
            LabelValue::Number(number, _) => {
                Quantity::fitted(number, view.label_unit(label.key)).to_string()
            }
        };
        let is_number = matches!(label.value, LabelValue::Number(..));
        values
            .entry((is_number, format!("{:>10}:", label.key)))
            .or_default()
            .push(value);
    }
    values
        .into_iter()
        .map(|((_, key), values)| format!("{key}  {}", values.join(" ")))
        .collect()
}

/// The weight of each label value.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tags;

impl Renderer for Tags {
    fn render(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        write_lines(view.profile().caveats(), out)?;
        let format = view.format();
        let total = view.total();
        let share = |value| {
            if total > 0 && view.has_shares() {
                format!(" ({:>6})", Percent(value, total))
            } else {
                String::new()
            }
        };
        for (key, values) in weigh_labels(view) {
            let sum = values
                .values()
                .fold(0_i64, |sum, &weight| sum.saturating_add(weight));
            write_lines(
                [format!(
                    " {key}: Total {} of {}{}",
                    format.text(sum),
                    format.text(total),
                    share(sum)
                )],
                out,
            )?;

            let mut values: Vec<_> = values.into_iter().collect();
            values.sort_by_cached_key(|&(_, weight)| Reverse(weight.unsigned_abs()));
            let amounts: Vec<_> = values
                .iter()
                .map(|&(_, weight)| format.text(weight) + &share(weight))
                .collect();
            let widest = amounts
                .iter()
                .map(|amount| amount.chars().count())
                .max()
                .unwrap_or(0);
            let width = (key.chars().count() + 3 + widest).min(MAX_MARGIN_CHARS);
            write_lines(
                values
                    .iter()
                    .zip(amounts)
                    .map(|((value, _), amount)| format!("{amount:>width$}: {value}")),
                out,
            )?;
            writeln!(out)?;
        }
        Ok(())
    }
}

/// The weight of each value of each key. Numbers that print the same are one value.
fn weigh_labels(view: &View) -> BTreeMap<&str, BTreeMap<String, i64>> {
    let profile = view.profile();
    let mut weights = vec![None; profile.label_sets().len()];
    for sample in profile.samples() {
        *weights[sample.labels.index()].get_or_insert(0) += view.amount(&sample).sum;
    }
    let mut keys = BTreeMap::<_, BTreeMap<_, i64>>::new();
    for (set, weight) in profile.label_sets().zip(weights) {
        let Some(weight) = weight else { continue };
        for label in profile.labels(set) {
            let value = match label.value {
                LabelValue::Text(text) => text.to_owned(),
                LabelValue::Number(number, _) => {
                    view.format().label(number, view.label_unit(label.key))
                }
            };
            let sum = keys.entry(label.key).or_default().entry(value).or_default();
            *sum = sum.saturating_add(weight);
        }
    }
    keys
}
