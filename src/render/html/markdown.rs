//! The summary that the reader pastes into a bug.

use std::fmt::{self, Display, Write};

use super::overview::Overview;
use super::table::{Cell, Table};
use crate::render::svg::XmlText;

const TABLE_ROWS: usize = 5;
const TABLE_COLUMNS: usize = 5;

/// Displays text so that Markdown makes no markup, link, mention or table cell of it.
struct Markdown<'a>(&'a XmlText);

impl Display for Markdown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let chars: Vec<char> = self.0.as_str().chars().collect();
        for (at, &c) in chars.iter().enumerate() {
            let is_letter = |at: usize| chars.get(at).is_some_and(|c| c.is_alphanumeric());
            // Trackers that show plain text would otherwise have a backslash in most names.
            let is_inside_word = c == '_' && at > 0 && is_letter(at - 1) && is_letter(at + 1);
            if "\\`*_[]<>|~#&@$".contains(c) && !is_inside_word {
                f.write_char('\\')?;
            }
            f.write_char(c)?;
        }
        Ok(())
    }
}

pub(super) struct MarkdownSummary<'a> {
    pub overview: &'a Overview,
    pub warnings: &'a [XmlText],
    pub table: Option<&'a Table>,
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
        for (rank, finding) in self
            .overview
            .first_and_other_findings()
            .0
            .iter()
            .enumerate()
        {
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
        if let Some(table) = self.table.filter(|table| !table.rows.is_empty()) {
            write_table(table, f)?;
        }
        writeln!(f)?;
        facts.iter().try_for_each(|(label, value)| {
            writeln!(f, "- {}: {}", Markdown(label), Markdown(value))
        })
    }
}

fn write_table(table: &Table, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let columns = || table.columns.iter().take(TABLE_COLUMNS);
    let mut row = |cells: Vec<String>| write!(f, "\n| {} |", cells.join(" | "));
    row(columns().map(|column| column.title.to_owned()).collect())?;
    row(columns()
        .map(|column| if column.is_number { "--:" } else { "---" }.to_owned())
        .collect())?;
    for cells in table.rows.iter().take(TABLE_ROWS).map(|row| &row.cells) {
        row(cells.iter().take(TABLE_COLUMNS).map(with_note).collect())?;
    }
    writeln!(f)?;
    match (table.rows.len() + table.omitted).saturating_sub(TABLE_ROWS) {
        0 => Ok(()),
        1 => writeln!(f, "\n1 more row is left out."),
        more => writeln!(f, "\n{more} more rows are left out."),
    }
}

/// The note is the id of a thread or a process.
fn with_note(cell: &Cell) -> String {
    match cell.note.as_ref().filter(|note| !note.as_str().is_empty()) {
        Some(note) => format!("{} {}", Markdown(&cell.text), Markdown(note)),
        None => Markdown(&cell.text).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_make_no_markup() {
        let escaped = Markdown(&XmlText::new("__poll_for_work<T>|[a](b)\n@team")).to_string();
        assert_eq!(escaped, r"\_\_poll_for_work\<T\>\|\[a\](b)\\n\@team");
    }
}
