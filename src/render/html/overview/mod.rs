//! The first screen of a report: one sentence, the findings behind it, and the main figures.

mod profile;
mod trace;

use super::table::Bar;
use crate::render::svg::{MAX_NAME_CHARS, XmlText};

/// The others are folded away, so that the first screen holds the answer.
const FIRST_FINDINGS: usize = 5;
const MAX_FINDINGS: usize = 20;
const MAX_SUBJECT_CHARS: usize = 140;

#[derive(Default)]
pub(super) struct Overview {
    /// The inputs' names.
    pub subject: XmlText,
    pub headline: Headline,
    pub lede: XmlText,
    pub findings_title: &'static str,
    pub findings: Vec<Card>,
    /// (label, value)
    pub figures: Vec<(&'static str, String)>,
    pub facts: Vec<(&'static str, XmlText)>,
}

#[derive(Default)]
pub(super) struct Headline {
    pub before: XmlText,
    pub stressed: XmlText,
    pub after: XmlText,
    /// The class of the stressed words.
    pub tone: &'static str,
}

/// One finding.
pub(super) struct Card {
    pub amount: XmlText,
    pub bar: Bar,
    pub share: String,
    pub subject: XmlText,
    pub context: Option<XmlText>,
    pub tag: &'static str,
    pub text: XmlText,
    /// What to search the flame graph for.
    pub search: XmlText,
    /// The process and thread frames to zoom it to.
    pub frames: Option<[XmlText; 2]>,
}

fn text(text: &str) -> XmlText {
    XmlText::capped(text, MAX_NAME_CHARS)
}

/// A regular expression for exactly this name.
fn search_for(name: &str) -> XmlText {
    XmlText::new(&format!("^{}$", regex::escape(text(name).as_str())))
}

impl Headline {
    fn new(before: &str, stressed: &str, after: &str) -> Self {
        Self {
            before: text(before),
            stressed: text(stressed),
            after: text(after),
            tone: "worse",
        }
    }

    fn of_change(before: &str, stressed: &str, after: &str, change: f64) -> Self {
        let tone = if change == 0.0 {
            ""
        } else {
            ["worse", "better"][usize::from(change < 0.0)]
        };
        Self {
            tone,
            ..Self::new(before, stressed, after)
        }
    }
}

impl Overview {
    pub fn about(
        self,
        subject: &str,
        facts: &[(&'static str, String)],
        command: Option<&str>,
    ) -> Self {
        let given = facts.iter().map(|(label, value)| (*label, text(value)));
        let facts = given
            .chain(self.facts)
            .chain(command.map(|command| ("Command", text(command))))
            .collect();
        Self {
            subject: text(subject),
            facts,
            ..self
        }
    }

    pub fn first_and_other_findings(&self) -> (&[Card], &[Card]) {
        self.findings
            .split_at(self.findings.len().min(FIRST_FINDINGS))
    }
}
