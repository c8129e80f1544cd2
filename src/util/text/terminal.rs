//! Makes text from an input inert in a terminal.

use std::fmt::{self, Display, Write};

/// Displays its text on one line, with control characters and the marks that reorder text
/// written as escapes.
#[derive(Clone, Copy, Debug)]
pub struct Terminal<'a>(pub &'a str);

fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

impl Display for Terminal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.0.contains(is_active) {
            return f.pad(self.0);
        }
        let mut inert = String::new();
        for c in self.0.chars() {
            if is_active(c) {
                write!(inert, "{}", c.escape_default())?
            } else {
                inert.push(c)
            }
        }
        f.pad(&inert)
    }
}
