//! Writes a table as aligned columns, and a paragraph as wrapped lines, for a terminal.

use std::io::{self, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{Table, is_text};
use crate::util::text::Terminal;

/// The width that the text reports fit in.
pub(crate) const WIDTH: usize = 120;
const GAP: &str = "  ";
/// A column of text is cut no narrower than this.
const MIN_TEXT_WIDTH: usize = 8;

struct TextColumn {
    /// The heading first.
    lines: Vec<String>,
    width: usize,
    is_text: bool,
}

impl TextColumn {
    fn padded(&self, line: usize) -> String {
        let text = cut(&self.lines[line], self.width);
        let padding = " ".repeat(self.width.saturating_sub(text.width()));
        if self.is_text {
            text + &padding
        } else {
            padding + &text
        }
    }
}

impl Table {
    /// The headings and then the rows. The widest columns of text are narrowed until they fit.
    pub fn lines(&self, max_width: usize) -> Vec<String> {
        let mut columns = Vec::new();
        for (column, cells) in &self.columns {
            let texts = cells
                .iter()
                .map(|cell| cell.for_terminal(cell.decimals.unwrap_or(column.decimals[0])));
            let lines: Vec<_> = [column.title.to_owned()].into_iter().chain(texts).collect();
            let width = lines
                .iter()
                .map(|line| line.width())
                .fold(column.min_width, usize::max);
            columns.push(TextColumn {
                lines,
                width: width.min(max_width),
                is_text: is_text(cells),
            });
        }
        while columns
            .iter()
            .map(|column| column.width + GAP.len())
            .sum::<usize>()
            > max_width.saturating_add(GAP.len())
            && let Some(widest) = columns
                .iter_mut()
                .filter(|column| column.is_text && column.width > MIN_TEXT_WIDTH)
                .max_by_key(|column| column.width)
        {
            widest.width -= 1;
        }
        let line = |number| {
            let cells: Vec<_> = columns.iter().map(|column| column.padded(number)).collect();
            cells.join(GAP).trim_end().to_owned()
        };
        (0..=self.row_count()).map(line).collect()
    }
}

fn cut(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used < width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// Writes a paragraph, breaking it between words and indenting it by the width of its lead.
pub(crate) fn write_wrapped(lead: &str, text: &str, out: &mut dyn Write) -> io::Result<()> {
    let text = Terminal(text).to_string();
    let indent = " ".repeat(lead.width());
    let words: Vec<_> = text
        .split(' ')
        .map(|word| cut(word, WIDTH - indent.len()))
        .collect();
    let options = textwrap::Options::new(WIDTH)
        .initial_indent(lead)
        .subsequent_indent(&indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    writeln!(out, "{}", textwrap::fill(&words.join(" "), options))
}
