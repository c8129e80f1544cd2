//! What the user has chosen to see, and what each key does.

use std::path::Path;
use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::console::{Console, LineStyle};
use super::figures::{RowId, Snapshot, WatchRow};
use super::screen::{self, ScreenLine};
use crate::record::linux::History;
use crate::{QueryOptions, Result};

/// Rates are over this long, or over one interval if that is longer.
const WINDOW: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Order {
    Wakeups,
    Cpu,
    Name,
}

enum Mode {
    Tables,
    TypingFilter,
    /// A row's chains and stacks as they were when it was opened, and the first line shown.
    Details(Vec<String>, usize),
}

pub(super) struct Viewer {
    console: Console,
    options: QueryOptions,
    window_slices: usize,
    started: Instant,
    figures: Option<Snapshot>,
    /// When the figures were last made in full.
    made: Instant,
    mode: Mode,
    order: Order,
    filter: String,
    is_on_processes: bool,
    chosen: Option<RowId>,
    /// What stands in the last line until the next key.
    message: Option<String>,
}

impl Viewer {
    pub fn new(
        console: Console,
        options: QueryOptions,
        interval: Duration,
        slice_length: Duration,
    ) -> Result<Self> {
        let viewer = Self {
            console,
            options,
            window_slices: WINDOW.max(interval).div_duration_f64(slice_length).round() as usize,
            started: Instant::now(),
            figures: None,
            made: Instant::now(),
            mode: Mode::Tables,
            order: Order::Wakeups,
            filter: String::new(),
            is_on_processes: false,
            chosen: None,
            message: None,
        };
        viewer.draw()?;
        Ok(viewer)
    }

    pub fn refresh(&mut self, history: &History) -> Result<()> {
        let age = self.made.elapsed();
        let is_recounted = match &mut self.figures {
            // While the window fills, periods and code become known.
            Some(figures) if age < WINDOW && self.made > self.started + WINDOW => {
                figures.recount(history, self.window_slices)?
            }
            _ => false,
        };
        if !is_recounted {
            self.figures = Some(Snapshot::of(
                history,
                self.window_slices,
                self.options.clone(),
            )?);
            self.made = Instant::now();
        }
        self.draw()
    }

    /// Returns `false` for the key that quits.
    pub fn press(&mut self, key: KeyEvent, history: &History) -> Result<bool> {
        self.message = None;
        match (&mut self.mode, key.code) {
            (_, code) if key.modifiers.contains(KeyModifiers::CONTROL) => {
                return Ok(code != KeyCode::Char('c'));
            }
            (Mode::TypingFilter, KeyCode::Char(letter)) => self.filter.push(letter),
            (Mode::TypingFilter, KeyCode::Backspace) => _ = self.filter.pop(),
            (Mode::TypingFilter | Mode::Tables, KeyCode::Esc) => {
                self.filter.clear();
                self.mode = Mode::Tables;
            }
            (Mode::TypingFilter, _) | (Mode::Details(..), KeyCode::Enter | KeyCode::Esc) => {
                self.mode = Mode::Tables
            }
            (_, KeyCode::Char('q')) => return Ok(false),
            (_, KeyCode::Char('w')) => self.message = Some(save(history)),
            (Mode::Details(_, first), KeyCode::Up | KeyCode::Char('k')) => {
                *first = first.saturating_sub(1)
            }
            (Mode::Details(lines, first), KeyCode::Down | KeyCode::Char('j')) => {
                *first = (*first + 1).min(lines.len().saturating_sub(1))
            }
            (Mode::Tables, KeyCode::Up | KeyCode::Char('k')) => self.choose(-1),
            (Mode::Tables, KeyCode::Down | KeyCode::Char('j')) => self.choose(1),
            (Mode::Tables, KeyCode::Enter) => self.open(),
            (Mode::Tables, KeyCode::Tab) => self.is_on_processes = !self.is_on_processes,
            (Mode::Tables, KeyCode::Char('/')) => self.mode = Mode::TypingFilter,
            (Mode::Tables, KeyCode::Char('s')) => {
                self.order = match self.order {
                    Order::Wakeups => Order::Cpu,
                    Order::Cpu => Order::Name,
                    Order::Name => Order::Wakeups,
                };
            }
            _ => {}
        }
        self.draw().map(|()| true)
    }

    /// Those that pass the filter, in the chosen order.
    fn rows(&self, of_processes: bool) -> Vec<&WatchRow> {
        let all = self.figures.iter().flat_map(|figures| {
            if of_processes {
                &figures.processes
            } else {
                &figures.threads
            }
        });
        let filter = self.filter.to_lowercase();
        let passes = |row: &&WatchRow| {
            [&row.name, &row.code]
                .iter()
                .any(|text| text.to_lowercase().contains(&filter))
        };
        let mut rows: Vec<_> = all.filter(passes).collect();
        match self.order {
            Order::Wakeups => {}
            Order::Cpu => rows.sort_by(|a, b| b.cpu_ms_per_s.total_cmp(&a.cpu_ms_per_s)),
            Order::Name => rows.sort_by_cached_key(|row| row.name.to_lowercase()),
        }
        rows
    }

    fn place_of_chosen(&self, rows: &[&WatchRow]) -> usize {
        rows.iter()
            .position(|row| Some(row.id) == self.chosen)
            .unwrap_or(0)
    }

    /// The row that is so many below the chosen one.
    fn row_at(&self, step: isize) -> Option<&WatchRow> {
        let rows = self.rows(self.is_on_processes);
        rows.get(self.place_of_chosen(&rows).saturating_add_signed(step))
            .copied()
    }

    fn choose(&mut self, step: isize) {
        self.chosen = self.row_at(step).map(|row| row.id).or(self.chosen);
    }

    fn open(&mut self) {
        let Some((row, figures)) = self.row_at(0).zip(self.figures.as_ref()) else {
            return;
        };
        match figures.details(row.id) {
            Ok(text) => {
                self.mode = Mode::Details(
                    [row.name.as_str(), ""]
                        .into_iter()
                        .chain(text.lines())
                        .map(str::to_owned)
                        .collect(),
                    0,
                )
            }
            Err(error) => self.message = Some(self.options.wording.spell(&error.message())),
        }
    }

    fn tables(&self, figures: &Snapshot, rows: usize) -> Vec<ScreenLine> {
        /// The totals, three headings and the blank lines before them.
        const OTHER_LINES: usize = 7;

        let room = rows.saturating_sub(OTHER_LINES);
        let side_room = (room / 4).max(1);
        let table = |headings, of_processes, room| {
            let rows = self.rows(of_processes);
            let chosen =
                (of_processes == self.is_on_processes).then(|| self.place_of_chosen(&rows));
            screen::table(headings, &rows, chosen, room)
        };
        let parts = [
            vec![screen::totals(figures)],
            table(["PID", "Process"], true, side_room),
            table(
                ["TID", "Thread"],
                false,
                room.saturating_sub(2 * side_room).max(1),
            ),
            screen::exits(figures, side_room),
        ];
        parts.join(&(LineStyle::Plain, String::new()))
    }

    fn last_line(&self) -> String {
        let order = format!("{:?}", self.order).to_lowercase();
        let filter = if self.filter.is_empty() {
            String::new()
        } else {
            format!(" ({})", self.filter)
        };
        self.message.clone().unwrap_or_else(|| match self.mode {
            Mode::Tables => format!(
                "↑↓ choose  Enter open  Tab table  s sort ({order})  / filter{filter}  w save  q \
                 quit"
            ),
            Mode::TypingFilter => format!("Filter by name or code: {}_", self.filter),
            Mode::Details(..) => "↑↓ scroll  Enter back  w save  q quit".to_owned(),
        })
    }

    fn draw(&self) -> Result<()> {
        let (columns, rows) = self.console.size();
        let body_rows = rows - 1;
        let mut lines = match (&self.mode, &self.figures) {
            (Mode::Details(lines, first), _) => lines[*first..]
                .iter()
                .map(|line| (LineStyle::Plain, line.clone()))
                .collect(),
            (_, Some(figures)) => self.tables(figures, body_rows),
            (_, None) => vec![(LineStyle::Heading, "wakegraph: recording…".to_owned())],
        };
        lines.resize(body_rows, (LineStyle::Plain, String::new()));
        lines.push((LineStyle::Heading, self.last_line()));
        for (style, text) in &mut lines {
            *text = screen::fitted(text, columns);
            if *style != LineStyle::Chosen {
                text.truncate(text.trim_end().len());
            }
        }
        Ok(self.console.show(&lines)?)
    }
}

/// Returns what to tell the user.
fn save(history: &History) -> String {
    let names = (1..).map(|number| format!("wakegraph-watch-{number}.data"));
    let name = names
        .into_iter()
        .find(|name| Path::new(name).symlink_metadata().is_err())
        .unwrap_or_default();
    match history.save(name.as_ref()) {
        Ok(seconds) => format!("Saved the last {seconds:.0} s as {name}"),
        Err(error) => error.to_string(),
    }
}
