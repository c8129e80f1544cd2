//! Text and numbers as SVG can hold them.

use std::fmt::{self, Display};

use crate::util::text::{Terminal, without_homes};

/// The longest name or tooltip that a picture holds.
pub(crate) const MAX_NAME_CHARS: usize = 1000;

/// Text without home folders, and without the characters that XML forbids even as references.
/// Templates escape the rest.
#[derive(Clone, Debug, Default)]
pub(crate) struct XmlText(String);

impl XmlText {
    pub fn new(text: &str) -> Self {
        Self(
            Terminal(&without_homes(text))
                .to_string()
                .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"),
        )
    }

    /// Keeps at most `max_chars` characters, the last of them an ellipsis if any were cut.
    pub fn capped(text: &str, max_chars: usize) -> Self {
        match text.char_indices().nth(max_chars) {
            Some(_) => Self::new(
                &text
                    .chars()
                    .take(max_chars - 1)
                    .chain(['…'])
                    .collect::<String>(),
            ),
            None => Self::new(text),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Display for XmlText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A length or coordinate, written to a tenth of a pixel.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Px(pub f64);

impl Display for Px {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Adding zero turns -0 into 0.
        write!(f, "{}", (self.0 * 10.0).round() / 10.0 + 0.0)
    }
}
