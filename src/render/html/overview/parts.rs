//! The parts that an overview of any input has.

use crate::render::html::table::Bar;
use crate::render::svg::{MAX_NAME_CHARS, XmlText};

/// The others are folded away, so that the first screen holds the answer.
pub(super) const FIRST_FINDINGS: usize = 5;
/// A trace's first screen has the wake graph too.
pub(super) const FIRST_OF_A_TRACE: usize = 3;
pub(super) const MAX_FINDINGS: usize = 20;
pub(super) const MAX_SUBJECT_CHARS: usize = 140;

#[derive(Default)]
pub(in crate::render::html) struct Overview {
    /// The inputs' names.
    pub subject: XmlText,
    pub headline: Headline,
    pub lede: XmlText,
    pub findings_title: &'static str,
    /// What the findings' figures are.
    pub findings_hint: String,
    pub findings: Vec<Card>,
    /// So many of them are not folded away, if not the usual number.
    pub unfolded: Option<usize>,
    /// (label, value)
    pub figures: Vec<(&'static str, String)>,
    pub facts: Vec<(XmlText, XmlText)>,
}

#[derive(Default)]
pub(in crate::render::html) struct Headline {
    pub before: XmlText,
    pub stressed: XmlText,
    pub after: XmlText,
    /// The class of the stressed words.
    pub tone: &'static str,
}

/// One finding.
pub(in crate::render::html) struct Card {
    pub amount: XmlText,
    /// What the amount is, in a word or two.
    pub meaning: &'static str,
    /// `better` or `worse`, for a change.
    pub tone: &'static str,
    pub bar: Option<Bar>,
    pub share: String,
    pub subject: XmlText,
    pub context: Option<XmlText>,
    pub tag: &'static str,
    /// The function, with its file and line.
    pub code: Option<XmlText>,
    /// (label, value). They stand in place of the text, which is then folded away.
    pub figures: Vec<(&'static str, XmlText)>,
    pub text: XmlText,
    /// The keys of the page's URL, with the values that show just its stacks. Empty if the report
    /// has none of them.
    pub link: Vec<(&'static str, XmlText)>,
}

/// Enough for the list of the programs that a page names.
const MAX_FACT_CHARS: usize = 20_000;

pub(super) fn text(text: &str) -> XmlText {
    XmlText::capped(text, MAX_NAME_CHARS)
}

/// A regular expression for exactly this name.
pub(super) fn search_for(name: &str) -> XmlText {
    XmlText::new(&format!("^{}$", regex::escape(text(name).as_str())))
}

/// The class of a change's colour.
pub(super) fn tone(change: f64) -> &'static str {
    match change {
        0.0 => "",
        ..0.0 => "better",
        _ => "worse",
    }
}

impl Headline {
    pub(super) fn new(before: &str, stressed: &str, after: &str) -> Self {
        Self {
            before: text(before),
            stressed: text(stressed),
            after: text(after),
            tone: "worse",
        }
    }

    pub(super) fn of_change(before: &str, stressed: &str, after: &str, change: f64) -> Self {
        Self {
            tone: tone(change),
            ..Self::new(before, stressed, after)
        }
    }
}

impl Overview {
    pub fn about(self, subject: &str, facts: &[(String, String)], command: Option<&str>) -> Self {
        let given = facts
            .iter()
            .map(|(label, value)| (text(label), XmlText::capped(value, MAX_FACT_CHARS)));
        let facts = given
            .chain(self.facts)
            .chain(command.map(|command| (text("Command"), text(command))))
            .collect();
        Self {
            subject: text(subject),
            facts,
            ..self
        }
    }

    pub fn first_and_other_findings(&self) -> (&[Card], &[Card]) {
        self.findings.split_at(
            self.findings
                .len()
                .min(self.unfolded.unwrap_or(FIRST_FINDINGS)),
        )
    }
}
