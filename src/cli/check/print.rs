//! Writes the verdicts, for a terminal or for a pull request.

use std::io::{self, Write};

use super::verdicts::Verdict;
use crate::text::Terminal;

fn word(passes: bool) -> &'static str {
    if passes { "ok" } else { "FAILED" }
}

pub(super) fn as_text(
    verdicts: &[Verdict],
    warnings: &[String],
    out: &mut dyn Write,
) -> io::Result<()> {
    for verdict in verdicts {
        writeln!(out, "{}: {}", word(verdict.passes), verdict.text)?;
        for (figure, name) in &verdict.culprits {
            writeln!(out, "  {figure:>10}  {}", Terminal(name))?;
        }
    }
    warnings
        .iter()
        .try_for_each(|warning| writeln!(out, "Warning: {}", Terminal(warning)))
}

/// Text from a trace goes into a code span, where it can make no link, mention or markup.
fn code(text: &str) -> String {
    format!("`{}`", Terminal(text).to_string().replace('`', "'"))
}

pub(super) fn as_markdown(
    verdicts: &[Verdict],
    warnings: &[String],
    out: &mut dyn Write,
) -> io::Result<()> {
    let passes = verdicts.iter().all(|verdict| verdict.passes);
    writeln!(
        out,
        "### wakegraph check: {}\n\n| Result | Measure |\n|---|---|",
        word(passes)
    )?;
    for verdict in verdicts {
        writeln!(out, "| **{}** | {} |", word(verdict.passes), verdict.text)?;
    }
    for verdict in verdicts
        .iter()
        .filter(|verdict| !verdict.culprits.is_empty())
    {
        writeln!(out, "\nMost responsible ({}):\n", verdict.text)?;
        for (figure, name) in &verdict.culprits {
            writeln!(out, "- **{figure}** {}", code(name))?;
        }
    }
    warnings
        .iter()
        .try_for_each(|warning| writeln!(out, "\nWarning: {}", code(warning)))
}
