//! The terminal, taken over for as long as this lives: its keys, its size and its screen.

use std::io::{self, Read, Write};
use std::thread;

use nix::sys::signal::{SigHandler, Signal, raise, signal};
use nix::sys::termios::{self, LocalFlags, SetArg, SpecialCharacterIndices, Termios};

/// Another screen, with no cursor and no wrapping of lines; and back.
const ENTER: &str = "\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE: &str = "\x1b[?7h\x1b[?25h\x1b[?1049l";
const USUAL_SIZE: Size = Size {
    columns: 80,
    rows: 24,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Key {
    Up,
    Down,
    Enter,
    Tab,
    Escape,
    Backspace,
    Letter(char),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Size {
    pub columns: usize,
    pub rows: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Look {
    Plain,
    Heading,
    Chosen,
}

pub(super) struct Console {
    usual: Termios,
}

impl Console {
    /// Each key goes to `tell` from another thread, until that returns `false`.
    pub fn open(tell: impl Fn(Key) -> bool + Send + 'static) -> io::Result<Self> {
        let usual = termios::tcgetattr(io::stdin())?;
        let mut raw = usual.clone();
        raw.local_flags
            .remove(LocalFlags::ICANON | LocalFlags::ECHO);
        // Ctrl-C ends the watch in order. These two would leave the terminal as it is.
        for key in [
            SpecialCharacterIndices::VSUSP,
            SpecialCharacterIndices::VQUIT,
        ] {
            raw.control_chars[key as usize] = libc::_POSIX_VDISABLE;
        }
        raw.control_chars[SpecialCharacterIndices::VMIN as usize] = 1;
        // SAFETY: the handler makes one call, which is safe at any moment.
        unsafe { signal(Signal::SIGQUIT, SigHandler::Handler(end_in_order)) }?;
        termios::tcsetattr(io::stdin(), SetArg::TCSANOW, &raw)?;
        let console = Self { usual };
        io::stdout().write_all(ENTER.as_bytes())?;
        thread::spawn(move || {
            let mut bytes = [0; 256];
            while let Ok(count @ 1..) = io::stdin().read(&mut bytes)
                && keys(&String::from_utf8_lossy(&bytes[..count]))
                    .into_iter()
                    .all(&tell)
            {}
        });
        Ok(console)
    }

    pub fn size(&self) -> Size {
        let mut size = libc::winsize {
            ws_row: 0,
            ws_col: 0,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        // SAFETY: the request fills in a `winsize`, or fails and leaves it.
        unsafe { libc::ioctl(libc::STDOUT_FILENO, libc::TIOCGWINSZ, &raw mut size) };
        match (size.ws_col, size.ws_row) {
            (0, _) | (_, 0) => USUAL_SIZE,
            (columns, rows) => Size {
                columns: columns.into(),
                rows: rows.into(),
            },
        }
    }

    /// The lines must hold no control characters.
    pub fn show(&self, lines: &[(Look, String)]) -> io::Result<()> {
        let styled = |(look, text): &(Look, String)| {
            let style = match look {
                Look::Plain => "",
                Look::Heading => "\x1b[1m",
                Look::Chosen => "\x1b[7m",
            };
            format!("\x1b[2K{style}{text}\x1b[m")
        };
        let lines: Vec<_> = lines.iter().map(styled).collect();
        let mut out = io::stdout().lock();
        out.write_all(format!("\x1b[H{}", lines.join("\r\n")).as_bytes())?;
        out.flush()
    }
}

extern "C" fn end_in_order(_: libc::c_int) {
    let _ = raise(Signal::SIGTERM);
}

impl Drop for Console {
    fn drop(&mut self) {
        let _ = io::stdout()
            .write_all(LEAVE.as_bytes())
            .and_then(|()| io::stdout().flush());
        let _ = termios::tcsetattr(io::stdin(), SetArg::TCSANOW, &self.usual);
    }
}

/// The keys in what one read of the terminal gave.
fn keys(typed: &str) -> Vec<Key> {
    let mut letters = typed.chars().peekable();
    let mut keys = Vec::new();
    while let Some(letter) = letters.next() {
        keys.extend(match letter {
            '\x1b' if letters.next_if(|next| matches!(next, '[' | 'O')).is_some() => {
                match letters.find(|&last| last.is_ascii_alphabetic() || last == '~') {
                    Some('A') => Some(Key::Up),
                    Some('B') => Some(Key::Down),
                    _ => None,
                }
            }
            '\x1b' => Some(Key::Escape),
            '\n' | '\r' => Some(Key::Enter),
            '\t' => Some(Key::Tab),
            '\x7f' | '\x08' => Some(Key::Backspace),
            _ => (!letter.is_control()).then_some(Key::Letter(letter)),
        });
    }
    keys
}
