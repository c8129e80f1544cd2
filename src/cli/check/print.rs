//! Writes a check's outcome, for a terminal, a pull request or a program.

use std::io::{self, Write};

use super::limits::{Judgement, Verdict};
use super::outcome::Outcome;
use crate::render::table::{Cell, Column, Medium, Table};
use crate::util::text::Terminal;

fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Ok => "ok",
        Verdict::Failed => "FAILED",
        Verdict::Unknown => "unknown",
    }
}

fn with_doubt(limit: &Judgement) -> String {
    let doubt = limit.doubt.as_ref().map(|doubt| format!(", but {doubt}"));
    format!("{}{}", limit.text, doubt.unwrap_or_default())
}

pub(super) fn as_text(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    for limit in &outcome.limits {
        writeln!(
            out,
            "{}: {}",
            word(limit.verdict),
            Terminal(&with_doubt(limit))
        )?;
        for culprit in &limit.culprits {
            writeln!(out, "  {:>10}  {}", culprit.figure, Terminal(&culprit.text))?;
        }
    }
    outcome
        .notes
        .iter()
        .try_for_each(|note| writeln!(out, "{note}"))?;
    outcome
        .warnings
        .iter()
        .try_for_each(|warning| writeln!(out, "Warning: {}", Terminal(warning)))
}

pub(super) fn as_json(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, outcome)?;
    writeln!(out)
}

/// Text from a trace goes into a code span, where it can make no link, mention or markup.
fn code(text: &str) -> String {
    format!("`{}`", Terminal(text).to_string().replace('`', "'"))
}

pub(super) fn as_markdown(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    let table = Table::of(&outcome.limits, Medium::Page)
        .column(Column::shown("Result"), |limit| Cell {
            is_stressed: true,
            ..Cell::text(word(limit.verdict))
        })
        .column(Column::shown("Measure"), |limit| Cell::text(&*limit.text));
    write!(
        out,
        "### wakegraph check: {}\n\n{}",
        word(outcome.verdict),
        table.build().markdown(usize::MAX, usize::MAX)
    )?;
    for limit in &outcome.limits {
        if let Some(doubt) = &limit.doubt {
            writeln!(out, "\nNo verdict on {}: {}", limit.name, code(doubt))?;
        } else if !limit.culprits.is_empty() {
            writeln!(out, "\nMost responsible ({}):\n", limit.text)?;
        }
        for culprit in &limit.culprits {
            writeln!(out, "- **{}** {}", culprit.figure, code(&culprit.text))?;
        }
    }
    outcome
        .notes
        .iter()
        .try_for_each(|note| writeln!(out, "\n{note}"))?;
    outcome
        .warnings
        .iter()
        .try_for_each(|warning| writeln!(out, "\nWarning: {}", code(warning)))
}
