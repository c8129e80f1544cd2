//! `traces`, `tags` and `comments`: what the samples and the header hold.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Write;

use super::write_lines;
use crate::Result;
use crate::profile::units::{AUTO, Quantity};
use crate::profile::{Label, Percent, View};
use crate::render::terminal::Terminal;

const RULE: &str = "-----------+-------------------------------------------------------";

pub(crate) fn comments(view: &View, out: &mut dyn Write) -> Result<()> {
    Ok(write_lines(
        view.profile
            .comments
            .iter()
            .flat_map(|&comment| view.text(comment).split('\n')),
        out,
    )?)
}

pub(crate) fn traces(view: &View, out: &mut dyn Write) -> Result<()> {
    write_lines(view.description(&view.format), out)?;
    let labels: Vec<_> = view
        .profile
        .label_sets()
        .map(|labels| label_lines(view, labels))
        .collect();
    let names: Vec<_> = view
        .frames
        .iter()
        .map(|frame| Terminal(view.text(frame.name)).to_string())
        .collect();
    for sample in view
        .profile
        .samples
        .iter()
        .filter(|sample| !sample.stack.is_empty())
    {
        writeln!(out, "{RULE}")?;
        write_lines(&labels[sample.labels.index()], out)?;
        write!(
            out,
            "{:>10}",
            Terminal(&view.format.text(view.weight(&sample).value()))
        )?;
        for (depth, step) in view.frames.of(sample.stack).rev().enumerate() {
            let margin = if depth == 0 { "   " } else { "             " };
            for part in [
                margin,
                &names[step.frame.index()],
                if step.is_inline { " (inline)\n" } else { "\n" },
            ] {
                out.write_all(part.as_bytes())?;
            }
        }
    }
    Ok(writeln!(out, "{RULE}")?)
}

/// A line for each key: those with texts, then those with numbers.
fn label_lines(view: &View, labels: &[Label]) -> Vec<String> {
    let mut values = BTreeMap::<_, Vec<String>>::new();
    for label in labels
        .iter()
        .filter(|label| label.is_text() || label.is_number())
    {
        let value = match label.is_text() {
            true => view.text(label.text).to_owned(),
            false => Quantity::new(label.number, view.label_unit(label), AUTO).to_string(),
        };
        values
            .entry((label.is_number(), format!("{:>10}:", view.text(label.key))))
            .or_default()
            .push(value);
    }
    values
        .into_iter()
        .map(|((_, key), values)| format!("{key}  {}", values.join(" ")))
        .collect()
}

/// The weight of each value of each key. Numbers that print the same are one value.
fn weigh_labels(view: &View) -> BTreeMap<&str, BTreeMap<String, i64>> {
    let mut weights = vec![None; view.profile.labels.len()];
    for sample in view.profile.samples.iter() {
        *weights[sample.labels.index()].get_or_insert(0) += view.weight(&sample).sum;
    }
    let mut keys = BTreeMap::<_, BTreeMap<_, i64>>::new();
    for (labels, weight) in view.profile.label_sets().zip(weights) {
        let Some(weight) = weight else { continue };
        for label in labels
            .iter()
            .filter(|label| label.is_text() || label.is_number())
        {
            let value = match label.is_text() {
                true => view.text(label.text).to_owned(),
                false => view.format.label(label.number, view.label_unit(label)),
            };
            let sum = keys
                .entry(view.text(label.key))
                .or_default()
                .entry(value)
                .or_default();
            *sum = sum.saturating_add(weight);
        }
    }
    keys
}

pub(crate) fn tags(view: &View, out: &mut dyn Write) -> Result<()> {
    if view.profile.is_trace {
        write_lines(view.remarks(), out)?;
    }
    let share = |value| {
        if view.total > 0 {
            format!(" ({:>6})", Percent(value, view.total))
        } else {
            String::new()
        }
    };
    for (key, values) in weigh_labels(view) {
        let sum = values
            .values()
            .fold(0_i64, |sum, &weight| sum.saturating_add(weight));
        let mut values: Vec<_> = values.into_iter().collect();
        values.sort_by_key(|&(_, weight)| Reverse(weight.unsigned_abs()));
        let amounts: Vec<_> = values
            .iter()
            .map(|&(_, weight)| view.format.text(weight) + &share(weight))
            .collect();
        let widest = amounts
            .iter()
            .map(|amount| amount.chars().count())
            .max()
            .unwrap_or(0);
        let amount = view.format.text(sum);
        let total = view.format.text(view.total);
        write_lines(
            [format!(" {key}: Total {amount} of {total}{}", share(sum))],
            out,
        )?;
        // The cap is far above any real key, and keeps a huge one from being repeated as spaces.
        let width = (key.chars().count() + 3 + widest).min(1_000);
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
