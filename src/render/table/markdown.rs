//! Escapes text for Markdown, and writes a table in it.

use std::fmt::{self, Display, Write};

use super::{Cell, Table, is_text};
use crate::render::svg::{MAX_NAME_CHARS, XmlText};

/// Displays text so that Markdown makes no markup, link, mention or table cell of it.
pub(crate) struct Markdown<'a>(pub &'a XmlText);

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

impl Cell {
    fn for_markdown(&self) -> String {
        let escaped = |text: &str| Markdown(&XmlText::capped(text, MAX_NAME_CHARS)).to_string();
        let stress = if self.is_stressed { "**" } else { "" };
        let note = self.note.as_ref().map(|note| format!(" {}", escaped(note)));
        format!(
            "{stress}{}{stress}{}",
            escaped(&self.for_page()),
            note.unwrap_or_default()
        )
    }
}

impl Table {
    /// The top left corner of a table that was made for a page.
    pub fn markdown(&self, max_rows: usize, max_columns: usize) -> String {
        let columns = || self.columns.iter().take(max_columns);
        let titles = columns()
            .map(|(column, _)| column.page_title.to_owned())
            .collect();
        let alignments = columns()
            .map(|(_, cells)| if is_text(cells) { "---" } else { "--:" }.to_owned())
            .collect();
        let rows = self.rows().take(max_rows).map(|row| {
            row.take(max_columns)
                .map(|(_, cell)| cell.for_markdown())
                .collect()
        });
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        [titles, alignments]
            .into_iter()
            .chain(rows)
            .map(line)
            .collect()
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
