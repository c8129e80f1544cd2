//! A regular expression that a user gave.

use regex::Regex;

use crate::messages::{Error, ErrorKind, Result};
use crate::util::text::without_homes;

/// A regular expression, found anywhere in a text.
#[derive(Clone, Debug)]
pub struct Pattern(Regex);

impl Pattern {
    /// # Errors
    ///
    /// If the text is no regular expression. The message says how to match it as it is.
    pub fn new(text: &str) -> Result<Self> {
        Regex::new(text).map(Self).map_err(|error| {
            // Its other lines draw the pattern.
            let error = error.to_string();
            let cause = error
                .lines()
                .last()
                .unwrap_or_default()
                .trim_start_matches("error: ");
            let literal = regex::escape(text);
            let message = format!(
                "`{text}` is not a regular expression: {cause}. To match it as it is, write \
                 `{literal}`"
            );
            Error::new(ErrorKind::InvalidOption, message)
        })
    }

    /// Whether it matches any part of the text. A `~` in it also matches a home folder, as pages
    /// and pictures write one so.
    pub fn is_match(&self, text: &str) -> bool {
        self.0.is_match(text)
            || self.as_str().contains('~') && self.0.is_match(&without_homes(text))
    }

    /// As it was given.
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }
}
