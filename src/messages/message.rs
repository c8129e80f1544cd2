//! Text for people, in which the names of options and reports are left for the program to spell.

use std::fmt::{self, Display};
use std::ops::Add;

use super::{Setting, Term};

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Text(String),
    Term(Term),
}

/// A sentence or a few. Join text, [`Setting`]s and [`Term`]s with `+` to make one.
///
/// It displays with options named as the library names them. A program that has flags or
/// buttons for them spells it with its own [`Wording`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message(Vec<Part>);

impl Message {
    /// Whether the other message was joined into this one.
    pub(crate) fn contains(&self, other: &Self) -> bool {
        other.0.is_empty() || self.0.windows(other.0.len()).any(|parts| parts == other.0)
    }
    /// The messages, with the separator between them.
    pub(crate) fn joined(messages: impl IntoIterator<Item = Self>, separator: &str) -> Self {
        let joined = messages
            .into_iter()
            .reduce(|all, next| all + separator + next);
        joined.unwrap_or_default()
    }
}

impl Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Wording::default().spell(self))
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self(vec![Part::Text(text)])
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Message {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<Term> for Message {
    fn from(term: Term) -> Self {
        Self(vec![Part::Term(term)])
    }
}

impl From<Setting> for Message {
    fn from(setting: Setting) -> Self {
        Term::Setting(setting).into()
    }
}

impl<Rest: Into<Message>> Add<Rest> for Message {
    type Output = Self;

    fn add(mut self, rest: Rest) -> Self {
        self.0.extend(rest.into().0);
        self
    }
}

impl<Rest: Into<Message>> Add<Rest> for Setting {
    type Output = Message;

    fn add(self, rest: Rest) -> Message {
        Message::from(self) + rest
    }
}

/// How messages and reports spell options and reports. The default names no command line.
#[derive(Clone, Copy, Debug)]
pub struct Wording {
    spelling: Option<fn(Term) -> String>,
    quotes: [char; 2],
}

impl Default for Wording {
    fn default() -> Self {
        Self {
            spelling: None,
            quotes: ['`', '`'],
        }
    }
}

impl Wording {
    /// A program's own spelling. What it returns for a report is shown in quotes.
    pub fn new(spelling: fn(Term) -> String) -> Self {
        Self {
            spelling: Some(spelling),
            ..Self::default()
        }
    }

    /// Quotes with these characters, in place of backticks.
    #[must_use]
    pub fn with_quotes(self, open: char, close: char) -> Self {
        Self {
            quotes: [open, close],
            ..self
        }
    }

    /// The message as text.
    pub fn spell(&self, message: &Message) -> String {
        let [open, close] = self.quotes;
        let spell_part = |part: &Part| match (part, self.spelling) {
            (Part::Text(text), _) => text.clone(),
            (Part::Term(term), None) => term.to_string(),
            (Part::Term(term @ Term::Setting(_)), Some(spell)) => spell(*term),
            (Part::Term(report), Some(spell)) => format!("{open}{}{close}", spell(*report)),
        };
        message.0.iter().map(spell_part).collect()
    }
}
