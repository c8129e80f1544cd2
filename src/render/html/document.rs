//! Puts the page together, with as much detail as fits its size.

use std::io::{self, Write};

use askama::Template;

use super::budget::Budget;
use super::data::Data;
use super::graphs::Figure;
use super::overview::Overview;
use super::page::Page;
use super::source::{self, SourceBlock};
use super::stacks::StackSections;
use super::threads::TraceSections;
use super::{download, graphs, markdown};
use crate::profile::View;
use crate::render::renderer::Renderer;
use crate::render::svg::{MAX_NAME_CHARS, XmlText};
use crate::{Error, ErrorKind, Message, Result, Setting, Term, Wording};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const STYLE: &str = include_str!("../../../templates/html/report.css");
/// Each may use, as it loads, what those before it declare.
const SCRIPTS: [&str; 11] = [
    include_str!("../../../templates/html/scripts/data.js"),
    include_str!("../../../templates/html/scripts/dom.js"),
    include_str!("../../../templates/html/scripts/view.js"),
    include_str!("../../../templates/html/scripts/controls.js"),
    include_str!("../../../templates/html/scripts/tables.js"),
    include_str!("../../../templates/html/scripts/functions.js"),
    include_str!("../../../templates/html/scripts/timeline.js"),
    include_str!("../../../templates/html/scripts/graphs.js"),
    include_str!("../../../templates/html/scripts/flame.js"),
    include_str!("../../../templates/html/scripts/stacks.js"),
    include_str!("../../../templates/html/scripts/main.js"),
];
/// A report leaves detail out to stay below this.
const MAX_HTML_BYTES: usize = 5_000_000;
/// Kept free for the download's link, or for the line that says why there is none.
const RESERVED_BYTES: usize = 1_000;

/// One interactive page, which fetches nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Html {
    wording: Wording,
}

impl Html {
    /// The same, with a program's own names for the options and reports that the page mentions.
    #[must_use]
    pub fn with_wording(self, wording: Wording) -> Self {
        Self {
            wording: wording.with_quotes('“', '”'),
        }
    }
}

impl Renderer for Html {
    fn render(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        self.render(&Page::new(view.clone()), out)
    }
}

impl Renderer<Page> for Html {
    fn render(&self, page: &Page, out: &mut dyn Write) -> Result<()> {
        Content::new(page, self.wording)?.write(out)
    }
}

/// The parts of a report that are the same whatever its budget.
struct Content<'a> {
    page: &'a Page,
    wording: Wording,
    overview: Overview,
    figures: Vec<Figure>,
    listings: Vec<SourceBlock>,
    omissions: Vec<Message>,
}

#[derive(Template)]
#[template(path = "html/page.html")]
struct Document<'a> {
    overview: &'a Overview,
    warnings: Vec<XmlText>,
    trace: Option<TraceSections>,
    figures: &'a [Figure],
    stacks: Option<StackSections>,
    listings: Vec<SourceBlock>,
    omissions: Vec<String>,
    markdown: String,
    data: String,
    download: Option<String>,
}

impl<'a> Content<'a> {
    fn new(page: &'a Page, wording: Wording) -> Result<Self> {
        let view = &page.view;
        let mut facts = page.facts.clone();
        let filters = view.active_filters();
        if !filters.is_empty() {
            facts.push(("Stack filters".to_owned(), filters.join(", ")));
        }
        let overview = match &page.trace {
            Some(trace) => Overview::of_trace(&trace.summary),
            None => Overview::of_profile(view, view.is_against_base()),
        };
        let threads = page
            .trace
            .as_ref()
            .and_then(|trace| trace.thread_graph.as_ref());
        let mut omissions = Vec::new();
        Ok(Self {
            page,
            wording,
            overview: overview.about(&page.title, &facts, page.command.as_deref()),
            figures: graphs::figures(view, threads, &wording, &mut omissions)?,
            listings: source::listings(page, &wording),
            omissions,
        })
    }

    fn document(&self, mut budget: Budget) -> Result<Document<'_>> {
        let view = &self.page.view;
        let trace = self
            .page
            .trace
            .as_ref()
            .map(|trace| TraceSections::new(trace, &mut budget));
        let mut data = Data::new(
            view,
            trace.as_ref().and_then(|trace| trace.timeline.as_ref()),
        );
        let stacks = view
            .emptiness()
            .is_none()
            .then(|| StackSections::new(view, &mut data, &mut budget));
        let warnings: Vec<_> = self
            .page
            .warnings
            .iter()
            .map(|text| XmlText::capped(text, MAX_NAME_CHARS))
            .collect();
        let table = match &trace {
            Some(trace) => Some(trace.changes.as_ref().unwrap_or(&trace.threads)),
            None => stacks.as_ref().map(|stacks| &stacks.sides[0].top),
        };
        let figures = if budget.has_room_for_graphs() {
            &self.figures[..]
        } else {
            &[]
        };
        budget.note_cut(
            figures.len(),
            self.figures.len(),
            "graphs",
            Term::Report("svg"),
        );
        Ok(Document {
            markdown: markdown::MarkdownSummary {
                overview: &self.overview,
                warnings: &warnings,
                table,
            }
            .to_string(),
            listings: source::within(&self.listings, &mut budget),
            overview: &self.overview,
            omissions: budget
                .omissions
                .iter()
                .map(|text| self.wording.spell(text))
                .collect(),
            data: data.script_text()?,
            download: None,
            warnings,
            trace,
            figures,
            stacks,
        })
    }

    /// The download gets the room that the page leaves.
    fn write(&self, out: &mut dyn Write) -> Result<()> {
        let export = match &self.page.download {
            Some(profile) => profile.clone(),
            None => self.page.view.export()?,
        };
        for budget in Budget::attempts(&self.omissions) {
            let mut document = self.document(budget)?;
            let bytes = document.render().map_err(io::Error::other)?.len();
            let Some(room) = MAX_HTML_BYTES.checked_sub(bytes + RESERVED_BYTES) else {
                continue;
            };
            document.download = download::encode(&export, room)?;
            if document.download.is_none() {
                let what = Message::from("The pprof profile to download: ");
                let omission = what + Term::Report("pprof") + " has it.";
                document.omissions.push(self.wording.spell(&omission));
            }
            return Ok(document.write_into(out)?);
        }
        let cause = format!("the report does not fit in {MAX_HTML_BYTES} bytes; narrow it with ");
        let message = Message::from(cause) + Setting::Processes + " or " + Setting::Focus;
        Err(Error::new(ErrorKind::TooLarge, message))
    }
}
