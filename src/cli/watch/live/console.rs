//! The terminal, taken over for as long as this lives: its keys, its size and its screen.

use std::io::{self, Write};
use std::thread;

use crossterm::event::{self, Event, KeyEvent};
use crossterm::style::{Attribute, Print, SetAttribute};
use crossterm::terminal::{self, Clear, ClearType};
use crossterm::{cursor, execute, queue};

/// Columns and rows, for a terminal that does not tell.
const USUAL_SIZE: (usize, usize) = (80, 24);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LineStyle {
    Plain,
    Heading,
    Chosen,
}

pub(super) struct Console(());

impl Console {
    /// Each key goes to `tell` from another thread, until that returns `false`.
    pub fn open(tell: impl Fn(KeyEvent) -> bool + Send + 'static) -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        let console = Self(());
        execute!(
            io::stdout(),
            terminal::EnterAlternateScreen,
            cursor::Hide,
            terminal::DisableLineWrap
        )?;
        thread::spawn(move || {
            let events = std::iter::from_fn(|| event::read().ok());
            events
                .filter_map(|event: Event| event.as_key_press_event())
                .all(tell)
        });
        Ok(console)
    }

    /// Columns and rows.
    pub fn size(&self) -> (usize, usize) {
        match terminal::window_size() {
            Ok(size) if size.columns > 0 && size.rows > 0 => {
                (size.columns.into(), size.rows.into())
            }
            _ => USUAL_SIZE,
        }
    }

    /// The lines must hold no control characters.
    pub fn show(&self, lines: &[(LineStyle, String)]) -> io::Result<()> {
        let mut screen = Vec::new();
        for (row, (style, text)) in (0..).zip(lines) {
            let attribute = match style {
                LineStyle::Plain => Attribute::Reset,
                LineStyle::Heading => Attribute::Bold,
                LineStyle::Chosen => Attribute::Reverse,
            };
            queue!(
                screen,
                cursor::MoveTo(0, row),
                Clear(ClearType::CurrentLine)
            )?;
            queue!(
                screen,
                SetAttribute(attribute),
                Print(text),
                SetAttribute(Attribute::Reset)
            )?;
        }
        let mut out = io::stdout().lock();
        out.write_all(&screen)?;
        out.flush()
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        let _ = execute!(
            io::stdout(),
            terminal::EnableLineWrap,
            cursor::Show,
            terminal::LeaveAlternateScreen
        );
        let _ = terminal::disable_raw_mode();
    }
}
