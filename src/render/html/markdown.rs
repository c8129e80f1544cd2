//! The summary that the reader pastes into a bug.

use std::fmt::{self, Display};

use super::overview::Overview;
use super::table::HtmlTable;
use crate::graph::Drawing;
use crate::render::Mermaid;
use crate::render::svg::XmlText;
use crate::render::table::Markdown;

const TABLE_ROWS: usize = 5;
const TABLE_COLUMNS: usize = 5;

pub(super) struct MarkdownSummary<'a> {
    pub overview: &'a Overview,
    pub warnings: &'a [XmlText],
    pub wake_graph: Option<&'a Drawing>,
    pub table: Option<&'a HtmlTable>,
}

impl Display for MarkdownSummary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Overview {
            headline,
            lede,
            facts,
            ..
        } = self.overview;
        writeln!(
            f,
            "### {}{}{}\n",
            Markdown(&headline.before),
            Markdown(&headline.stressed),
            Markdown(&headline.after)
        )?;
        writeln!(f, "{}\n", Markdown(lede))?;
        for (rank, finding) in self.overview.findings.iter().enumerate() {
            let [subject, amount, text] =
                [&finding.subject, &finding.amount, &finding.text].map(Markdown);
            writeln!(
                f,
                "{}. **{subject}** ({amount} {}): {text}",
                rank + 1,
                finding.meaning
            )?;
        }
        for warning in self.warnings {
            writeln!(f, "\n> Warning: {}", Markdown(warning))?;
        }
        if let Some(drawing) = self.wake_graph {
            write!(f, "\n{}", Mermaid::block(drawing))?;
        }
        if let Some(table) = self.table.filter(|table| table.model.row_count() > 0) {
            write_table(table, f)?;
        }
        writeln!(f)?;
        facts.iter().try_for_each(|(label, value)| {
            writeln!(f, "- {}: {}", Markdown(label), Markdown(value))
        })
    }
}

fn write_table(table: &HtmlTable, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    write!(f, "\n{}", table.model.markdown(TABLE_ROWS, TABLE_COLUMNS))?;
    match (table.model.row_count() + table.omitted).saturating_sub(TABLE_ROWS) {
        0 => Ok(()),
        1 => writeln!(f, "\n1 more row is left out."),
        more => writeln!(f, "\n{more} more rows are left out."),
    }
}
