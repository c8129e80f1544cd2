//! Writes rows as aligned columns for a terminal, or as tab-separated values for a spreadsheet.

use std::io::{self, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::text::Terminal;

/// The width that the text reports fit in.
pub(super) const WIDTH: usize = 120;

#[derive(Clone, Debug)]
pub(super) enum Entry {
    /// From the input, so it is escaped, and cut if the table is too wide.
    Text(String),
    /// Our own figure.
    Number(String),
}

impl Entry {
    pub fn text<'a>(text: impl Into<Option<&'a str>>) -> Self {
        Self::Text(text.into().unwrap_or("").to_owned())
    }

    pub fn count(count: impl Into<Option<u64>>) -> Self {
        Self::Number(
            count
                .into()
                .map(|count| count.to_string())
                .unwrap_or_default(),
        )
    }

    pub fn id(id: impl Into<Option<u32>>) -> Self {
        Self::count(id.into().map(u64::from))
    }

    pub fn decimal(number: impl Into<Option<f64>>, decimals: usize) -> Self {
        Self::Number(
            number
                .into()
                .map(|number| format!("{number:.decimals$}"))
                .unwrap_or_default(),
        )
    }

    pub fn for_terminal(&self) -> String {
        let (Self::Text(text) | Self::Number(text)) = self;
        Terminal(text).to_string()
    }

    pub fn for_spreadsheet(&self) -> String {
        // A spreadsheet runs what starts like a formula, and strips quotes to find one.
        let is_formula = match self {
            Self::Text(text) => text.trim_start().starts_with(['=', '+', '-', '@', '"']),
            _ => false,
        };
        format!(
            "{}{}",
            if is_formula { "'" } else { "" },
            self.for_terminal()
        )
    }
}

pub(super) fn percent_of(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| 100.0 * part as f64 / whole as f64)
}

pub(super) struct Grid {
    pub headings: Vec<&'static str>,
    pub rows: Vec<Vec<Entry>>,
}

impl Grid {
    pub fn write_tsv(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", self.headings.join("\t"))?;
        for row in &self.rows {
            writeln!(
                out,
                "{}",
                row.iter()
                    .map(Entry::for_spreadsheet)
                    .collect::<Vec<_>>()
                    .join("\t")
            )?;
        }
        Ok(())
    }

    /// Leaves out columns with nothing in them.
    pub fn without_empty_columns(mut self) -> Self {
        for column in (0..self.headings.len()).rev() {
            let is_blank = |(Entry::Text(text) | Entry::Number(text)): &Entry| text.is_empty();
            if self.rows.iter().all(|row| is_blank(&row[column])) {
                self.headings.remove(column);
                self.rows
                    .iter_mut()
                    .for_each(|row| drop(row.remove(column)));
            }
        }
        self
    }

    /// Narrows the widest columns of text until the table fits in `most_width`.
    pub fn write_aligned(&self, most_width: usize, out: &mut dyn Write) -> io::Result<()> {
        let headings = self
            .headings
            .iter()
            .map(|&heading| heading.to_owned())
            .collect();
        let lines: Vec<Vec<String>> = std::iter::once(headings)
            .chain(
                self.rows
                    .iter()
                    .map(|row| row.iter().map(Entry::for_terminal).collect()),
            )
            .collect();
        let columns = 0..self.headings.len();
        let is_text: Vec<_> = columns
            .clone()
            .map(|column| {
                self.rows
                    .iter()
                    .any(|row| matches!(row[column], Entry::Text(_)))
            })
            .collect();
        let mut widths: Vec<_> = columns
            .clone()
            .map(|column| {
                lines
                    .iter()
                    .map(|line| line[column].width())
                    .max()
                    .unwrap_or(0)
                    .min(most_width)
            })
            .collect();
        while widths.iter().map(|width| width + 2).sum::<usize>() > most_width.saturating_add(2)
            && let Some(widest) = columns
                .clone()
                .filter(|&column| is_text[column] && widths[column] > 8)
                .max_by_key(|&column| widths[column])
        {
            widths[widest] -= 1;
        }
        for line in &lines {
            let padded =
                line.iter()
                    .zip(&widths)
                    .zip(&is_text)
                    .map(|((text, &width), &is_text)| {
                        let text = cut(text, width);
                        let padding = " ".repeat(width.saturating_sub(text.width()));
                        if is_text {
                            text + &padding
                        } else {
                            padding + &text
                        }
                    });
            writeln!(out, "{}", padded.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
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
pub(super) fn write_wrapped(lead: &str, text: &str, out: &mut dyn Write) -> io::Result<()> {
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
