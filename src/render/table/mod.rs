//! The one model of a table, which is written for a terminal, a spreadsheet, Markdown or a page.

mod cell;
mod markdown;
mod text;
mod tsv;

pub(crate) use cell::{Cell, Value};
pub(crate) use markdown::Markdown;
pub(crate) use text::{WIDTH, write_wrapped};

/// Where a table is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Medium {
    Terminal,
    Spreadsheet,
    /// The HTML report, and Markdown.
    Page,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Column {
    /// The heading in TSV, which scripts rely on.
    key: &'static str,
    /// The heading on a terminal.
    title: &'static str,
    /// The heading on a page, which has more room, and gives each time its own unit.
    pub page_title: &'static str,
    pub help: &'static str,
    /// On a terminal, and in TSV.
    decimals: [usize; 2],
    min_width: usize,
    /// The rows come in descending order of this column.
    pub is_sort_key: bool,
}

impl Column {
    /// A column of every medium.
    pub fn new(key: &'static str, title: &'static str) -> Self {
        Self {
            key,
            title,
            page_title: title,
            help: "",
            decimals: [1, 3],
            min_width: 0,
            is_sort_key: false,
        }
    }

    /// A column for people, which TSV does not have.
    pub fn shown(title: &'static str) -> Self {
        Self::new("", title)
    }

    pub fn tsv_only(key: &'static str) -> Self {
        Self::new(key, "")
    }

    pub fn page_only(title: &'static str) -> Self {
        Self::new("", "").on_page(title)
    }

    pub fn on_page(self, page_title: &'static str) -> Self {
        Self { page_title, ..self }
    }

    pub fn not_on_page(self) -> Self {
        self.on_page("")
    }

    pub fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    pub fn decimals(self, on_terminal: usize, in_tsv: usize) -> Self {
        Self {
            decimals: [on_terminal, in_tsv],
            ..self
        }
    }

    /// Keeps the column from jumping about on a screen that is redrawn.
    #[cfg(all(feature = "cli", target_os = "linux"))]
    pub fn min_width(self, min_width: usize) -> Self {
        Self { min_width, ..self }
    }

    pub fn sort_key(self) -> Self {
        Self {
            is_sort_key: true,
            ..self
        }
    }

    /// Empty if the medium does not have this column.
    fn heading(&self, medium: Medium) -> &'static str {
        match medium {
            Medium::Terminal => self.title,
            Medium::Spreadsheet => self.key,
            Medium::Page => self.page_title,
        }
    }
}

/// The columns that one medium has, each with its cells.
pub(crate) struct Table {
    medium: Medium,
    row_count: usize,
    pub columns: Vec<(Column, Vec<Cell>)>,
}

pub(crate) struct TableBuilder<'a, T> {
    items: &'a [T],
    table: Table,
}

impl Table {
    /// Starts a table with a row for each item.
    pub fn of<T>(items: &[T], medium: Medium) -> TableBuilder<'_, T> {
        TableBuilder {
            items,
            table: Self {
                medium,
                row_count: items.len(),
                columns: Vec::new(),
            },
        }
    }

    pub fn row_count(&self) -> usize {
        self.row_count
    }

    pub fn rows(&self) -> impl Iterator<Item = impl Iterator<Item = (&Column, &Cell)>> {
        (0..self.row_count).map(|row| {
            self.columns
                .iter()
                .map(move |(column, cells)| (column, &cells[row]))
        })
    }

    /// Writes a table that was made for a terminal or for a spreadsheet.
    pub fn write(&self, out: &mut dyn std::io::Write) -> std::io::Result<()> {
        match self.medium {
            Medium::Spreadsheet => self.write_tsv(out),
            Medium::Terminal | Medium::Page => self
                .lines(WIDTH)
                .iter()
                .try_for_each(|line| writeln!(out, "{line}")),
        }
    }
}

/// Text is aligned to the left, and figures to the right.
pub(crate) fn is_text(cells: &[Cell]) -> bool {
    cells
        .iter()
        .any(|cell| matches!(cell.value, Value::Text(_)))
}

impl<'a, T> TableBuilder<'a, T> {
    pub fn items(&self) -> &'a [T] {
        self.items
    }

    pub fn column(mut self, column: Column, cell: impl Fn(&T) -> Cell) -> Self {
        if !column.heading(self.table.medium).is_empty() {
            self.table
                .columns
                .push((column, self.items.iter().map(cell).collect()));
        }
        self
    }

    /// Leaves out the columns with nothing in them, except in TSV.
    pub fn build(self) -> Table {
        let mut table = self.table;
        if table.medium != Medium::Spreadsheet && table.row_count > 0 {
            table
                .columns
                .retain(|(_, cells)| !cells.iter().all(Cell::is_blank));
        }
        table
    }

    #[cfg(feature = "cli")]
    pub fn build_with_blank_columns(self) -> Table {
        self.table
    }
}
