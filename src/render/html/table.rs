//! The sortable tables, and the small charts inside their cells.

use std::fmt::Write;
use std::ops::Range;

use askama::Template;

use crate::render::palette::{NEUTRAL, THREAD};
use crate::render::svg::{MAX_NAME_CHARS, Px, XmlText};
use crate::render::table::{Cell, Column, Table, Value, is_text};
use crate::util::text::duration;

const MAX_FOLDED_CHARS: usize = 160;

#[derive(Template)]
#[template(path = "html/table.html")]
pub(super) struct HtmlTable {
    id: String,
    pub model: Table,
    /// The bins that all its histograms show, so that they line up.
    pub interval_bins: Range<usize>,
    /// The name of the search box that filters the rows.
    pub filter: Option<&'static str>,
    /// How many more rows there would be.
    pub omitted: usize,
}

/// A cell as the template writes it.
struct HtmlCell {
    is_number: bool,
    text: XmlText,
    note: Option<XmlText>,
    sort: Option<f64>,
    bar: Option<Bar>,
    histogram: Option<Histogram>,
}

impl HtmlTable {
    pub fn new(id: impl Into<String>, model: Table) -> Self {
        let cells = model.columns.iter().flat_map(|(_, cells)| cells);
        let used_bins = cells.flat_map(|cell| match &cell.value {
            Value::Intervals(counts) => counts.iter().enumerate(),
            _ => [].iter().enumerate(),
        });
        let bins = used_bins
            .filter(|&(_, &count)| count > 0)
            .map(|(bin, _)| bin..bin + 1);
        let interval_bins = bins
            .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
            .unwrap_or(0..0);
        Self {
            id: id.into(),
            model,
            interval_bins,
            filter: None,
            omitted: 0,
        }
    }

    /// `omitted` is how many rows have been cut off.
    pub fn filtered_by(self, search_box: &'static str, omitted: usize) -> Self {
        Self {
            filter: Some(search_box),
            omitted,
            ..self
        }
    }

    /// The name in its first row and the figure that it is sorted by, to stand for the table while
    /// that is folded.
    pub fn first_row(&self) -> XmlText {
        let columns = &self.model.columns;
        let with_figures = self
            .sorted_by()
            .or_else(|| self.columns().iter().position(|&(_, is_number)| is_number));
        let cell = |column: usize| Some(columns.get(column)?.1.first()?.for_page());
        let note = || columns.first()?.1.first()?.note.as_ref();
        let name = cell(0).map(|name| note().map_or(name.clone(), |note| format!("{name} {note}")));
        let text = name.zip(with_figures).and_then(|(name, column)| {
            Some(format!(
                "led by {name} ({}: {})",
                columns[column].0.page_title,
                cell(column)?
            ))
        });
        XmlText::capped(&text.unwrap_or_default(), MAX_FOLDED_CHARS)
    }

    /// Each column, and whether it holds figures.
    fn columns(&self) -> Vec<(&Column, bool)> {
        self.model
            .columns
            .iter()
            .map(|(column, cells)| (column, !is_text(cells)))
            .collect()
    }

    fn explained(&self) -> Vec<&Column> {
        let columns = self.model.columns.iter().map(|(column, _)| column);
        columns.filter(|column| !column.help.is_empty()).collect()
    }

    fn sorted_by(&self) -> Option<usize> {
        self.model
            .columns
            .iter()
            .position(|(column, _)| column.is_sort_key)
    }

    fn rows(&self) -> Vec<Vec<HtmlCell>> {
        let columns = self.columns();
        let rows = self.model.rows().map(|row| {
            row.zip(&columns)
                .map(|((_, cell), &(_, is_number))| self.cell(cell, is_number))
                .collect()
        });
        rows.collect()
    }

    fn cell(&self, cell: &Cell, is_number: bool) -> HtmlCell {
        let histogram = match &cell.value {
            Value::Intervals(counts) => Histogram::new(counts, &self.interval_bins),
            _ => None,
        };
        HtmlCell {
            is_number,
            text: XmlText::capped(
                &cell.for_page(),
                if cell.is_whole {
                    usize::MAX
                } else {
                    MAX_NAME_CHARS
                },
            ),
            note: cell
                .note
                .as_ref()
                .map(|note| XmlText::capped(note, MAX_NAME_CHARS)),
            sort: cell.number().or(histogram
                .as_ref()
                .map(|histogram| histogram.commonest as f64)),
            bar: cell.bar.map(Bar),
            histogram,
        }
    }
}

impl Histogram {
    /// Entry `n` of `counts` is for intervals from 2ⁿ µs. `None` if there are none.
    fn new(counts: &[u64], shown: &Range<usize>) -> Option<Self> {
        let used = counts.iter().enumerate().filter(|&(_, &count)| count > 0);
        let (commonest, &most) = used.clone().max_by_key(|&(_, &count)| count)?;
        let mut bars = String::new();
        for (bin, &count) in used {
            let height = Px((count as f64 / most as f64 * 19.0).max(1.5));
            let _ = write!(
                bars,
                "M{} 19v-{height}h5v{height}z",
                (bin - shown.start) * 6
            );
        }
        let [from, to] = [commonest, commonest + 1].map(interval_bound);
        let title = format!(
            "{most} of {} intervals are from {from} to {to}",
            counts.iter().sum::<u64>()
        );
        Some(Self {
            width_px: shown.len() * 6,
            bars,
            title,
            commonest,
        })
    }
}

/// The shortest interval that a bin of a histogram holds.
pub(super) fn interval_bound(bin: usize) -> String {
    duration((bin as f64).exp2() / 1e6)
}

/// A share from -1 to 1.
#[derive(Template)]
#[template(
    ext = "html",
    source = "<meter align=\"left\" value=\"{{ \"{:.3}\"|format(self.0.abs()) }}\"{% if self.0 < \
              0.0 %} class=\"fell\"{% endif %}></meter>"
)]
pub(super) struct Bar(pub f64);

#[derive(Template)]
#[template(
    ext = "svg",
    source = "<svg width=\"{{ width_px }}\" height=\"20\" role=\"img\"><title>{{ title \
              }}</title><path d=\"M0 19.5h{{ width_px }}\" stroke=\"{{ NEUTRAL }}\" \
              opacity=\".5\"/><path d=\"{{ bars }}\" fill=\"{{ THREAD }}\"/></svg>"
)]
struct Histogram {
    width_px: usize,
    bars: String,
    title: String,
    /// The fullest bin, by which the cell sorts.
    commonest: usize,
}
