//! The sortable tables, and the small charts inside their cells.

use std::fmt::Write;
use std::ops::Range;

use askama::Template;

use crate::render::palette::{NEUTRAL, THREAD};
use crate::render::svg::{MAX_NAME_CHARS, Px, XmlText};
use crate::text::{duration, grouped, percent};

#[derive(Template)]
#[template(path = "html/table.html")]
pub(super) struct Table {
    pub id: String,
    pub columns: Vec<TableColumn>,
    pub rows: Vec<Row>,
    /// The column by which the rows already descend.
    pub sorted_by: Option<usize>,
    /// The name of the search box that filters the rows.
    pub filter: Option<&'static str>,
    /// How many more rows there would be.
    pub omitted: usize,
}

pub(super) struct TableColumn {
    pub title: &'static str,
    pub help: &'static str,
    pub is_number: bool,
}

pub(super) struct Row {
    pub cells: Vec<Cell>,
}

#[derive(Default)]
pub(super) struct Cell {
    pub text: XmlText,
    pub note: Option<XmlText>,
    sort: Option<f64>,
    bar: Option<Bar>,
    histogram: Option<Histogram>,
}

impl Table {
    /// The columns that have an explanation.
    fn explained(&self) -> Vec<&TableColumn> {
        self.columns
            .iter()
            .filter(|column| !column.help.is_empty())
            .collect()
    }

    fn add(&mut self, column: TableColumn, cell: &dyn Fn(usize) -> Option<Cell>) {
        let cells: Vec<_> = (0..self.rows.len()).map(cell).collect();
        if !cells.is_empty() && cells.iter().all(Option::is_none) {
            return;
        }
        self.columns.push(column);
        for (row, cell) in self.rows.iter_mut().zip(cells) {
            row.cells.push(cell.unwrap_or_else(|| Cell::text("–")));
        }
    }

    /// A table with a row for each item, to which columns are then added.
    pub fn of<T>(id: impl Into<String>, items: &[T]) -> TableBuilder<'_, T> {
        let rows = items.iter().map(|_| Row { cells: Vec::new() }).collect();
        TableBuilder {
            items,
            table: Self {
                id: id.into(),
                columns: Vec::new(),
                rows,
                sorted_by: None,
                filter: None,
                omitted: 0,
            },
        }
    }
}

pub(super) struct TableBuilder<'a, T> {
    items: &'a [T],
    table: Table,
}

impl<T> TableBuilder<'_, T> {
    pub fn text(mut self, title: &'static str, cell: impl Fn(&T) -> Cell) -> Self {
        let column = TableColumn {
            title,
            help: "",
            is_number: false,
        };
        self.table.add(column, &|row| Some(cell(&self.items[row])));
        self
    }

    /// Adds nothing if no row has a value.
    pub fn number(
        mut self,
        title: &'static str,
        help: &'static str,
        cell: impl Fn(&T) -> Option<Cell>,
    ) -> Self {
        let column = TableColumn {
            title,
            help,
            is_number: true,
        };
        self.table.add(column, &|row| cell(&self.items[row]));
        self
    }

    /// Says that the rows descend by the column just added.
    pub fn descending(mut self) -> Self {
        self.table.sorted_by = self.table.columns.len().checked_sub(1);
        self
    }

    pub fn filtered_by(mut self, search_box: &'static str) -> Self {
        self.table.filter = Some(search_box);
        self
    }

    pub fn build(self) -> Table {
        self.table
    }
}

impl Cell {
    pub fn text(text: &str) -> Self {
        Self {
            text: XmlText::capped(text, MAX_NAME_CHARS),
            ..Self::default()
        }
    }

    pub fn whole_text(text: &str) -> Self {
        Self {
            text: XmlText::new(text),
            ..Self::default()
        }
    }

    pub fn number(value: f64, text: &str) -> Self {
        Self {
            sort: Some(value),
            ..Self::text(text)
        }
    }

    pub fn count(value: u64) -> Self {
        Self::number(value as f64, &grouped(value))
    }

    pub fn share(share: f64) -> Self {
        Self::number((share * 1e6).round(), &percent(share)).with_bar(share)
    }

    pub fn with_bar(self, share: f64) -> Self {
        Self {
            bar: Some(Bar(share)),
            ..self
        }
    }

    pub fn with_note(self, note: &str) -> Self {
        Self {
            note: Some(XmlText::capped(note, MAX_NAME_CHARS)),
            ..self
        }
    }

    /// Entry `n` of `counts` is for intervals from 2ⁿ µs. The cell sorts by the commonest one.
    pub fn intervals(counts: &[u64], shown: Range<usize>) -> Option<Self> {
        let (commonest, &most) = counts
            .iter()
            .enumerate()
            .max_by_key(|&(_, &count)| count)
            .filter(|most| *most.1 > 0)?;
        let mut bars = String::new();
        for (bin, &count) in counts.iter().enumerate().filter(|&(_, &count)| count > 0) {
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
        let histogram = Histogram {
            width_px: shown.len() * 6,
            bars,
            title,
        };
        Some(Self {
            sort: Some(commonest as f64),
            histogram: Some(histogram),
            ..Self::default()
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
}
