//! Puts the page together, with as much detail as fits its size.

use std::io::{self, Write};

use askama::Template;
use regex::Regex;

use super::budget::Budget;
use super::data::{Data, StackData};
use super::download;
use super::graphs::{self, Figure};
use super::markdown::MarkdownSummary;
use super::measures::{self, Measure};
use super::overview::Overview;
use super::page::Page;
use super::source::{self, SourceBlock};
use super::stacks::StackSections;
use super::threads::TraceSections;
use crate::profile::View;
use crate::render::renderer::Renderer;
use crate::render::search::script_text;
use crate::render::svg::Picture;
use crate::render::svg::{MAX_NAME_CHARS, XmlText};
use crate::{Error, ErrorKind, Message, Result, Setting, Term, Wording};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const STYLE: &str = include_str!("../../../templates/html/report.css");

macro_rules! scripts {
    ($($name:literal),*) => {
        &[$(include_str!(concat!("../../../templates/", $name, ".js"))),*]
    };
}

/// Each may use, as it loads, what those before it declare.
const SCRIPTS: &[&str] = scripts![
    "scripts/amounts",
    "scripts/search",
    "html/scripts/data",
    "html/scripts/dom",
    "html/scripts/view",
    "html/scripts/samples",
    "html/scripts/sums",
    "html/scripts/explorer",
    "html/scripts/pprof",
    "html/scripts/download",
    "html/scripts/controls",
    "html/scripts/filters",
    "html/scripts/tables",
    "html/scripts/functions",
    "html/scripts/calltree",
    "html/scripts/timeline",
    "html/scripts/viewer",
    "html/scripts/graphs",
    "html/scripts/flame",
    "html/scripts/stacks",
    "html/scripts/main"
];

/// A report leaves detail out to stay below this.
const MAX_HTML_BYTES: usize = 5_000_000;
/// Kept free for the download's link, or for the line that says why there is none.
const RESERVED_BYTES: usize = 1_000;

/// One interactive page, which fetches nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Html {
    wording: Wording,
    is_served: bool,
}

impl Html {
    /// Uses a program's own names for the options and reports that the page mentions.
    #[must_use]
    pub fn with_wording(self, wording: Wording) -> Self {
        Self {
            wording: wording.with_quotes('“', '”'),
            ..self
        }
    }

    /// Makes the page ask its server for each other view. It adds the reader's options, as pprof
    /// names them, to the paths `data` and `graph`, and links to `peek`, `source`, `dot`,
    /// `svg`, `callgrind`, `pprof` and `html`.
    #[must_use]
    pub(crate) fn for_server(self) -> Self {
        Self {
            is_served: true,
            ..self
        }
    }

    /// Writes the JSON that a served page asks for at `data`.
    ///
    /// # Errors
    ///
    /// If `out` fails.
    pub(crate) fn render_data(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        let data = StackData::new(&[Measure::first(view)], &Budget::fullest(), false);
        Ok(out.write_all(&serde_json::to_vec(&data).map_err(io::Error::from)?)?)
    }

    /// Writes the page at `source`. `pattern` and `choices` are what it was asked with, and `back` is the
    /// address of the view that it came from.
    ///
    /// # Errors
    ///
    /// If `out` fails.
    pub(crate) fn render_source(
        &self,
        page: &Page,
        pattern: &str,
        choices: &[(String, String)],
        back: &str,
        out: &mut dyn Write,
    ) -> Result<()> {
        let listings = source::within(
            &source::listings(page, &self.wording),
            &mut Budget::fullest(),
        );
        Ok(ListingDocument {
            listings,
            pattern,
            choices,
            back,
        }
        .write_into(out)?)
    }

    /// Writes the markup that a served page asks for at `graph`: nothing, if there is no code.
    ///
    /// # Errors
    ///
    /// If the graph cannot be laid out, or `out` fails.
    pub(crate) fn render_graph(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        let figure = Figure::of_code(&Measure::first(view), &self.wording)?;
        Ok(figure.map_or(Ok(()), |figure| figure.write_into(out))?)
    }
}

impl Renderer for Html {
    fn render(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        self.render(&Page::new(view.clone()), out)
    }
}

impl Renderer<Page> for Html {
    fn render(&self, page: &Page, out: &mut dyn Write) -> Result<()> {
        Content::new(page, *self).write(out)
    }
}

/// The parts of a report that are the same whatever its budget.
struct Content<'a> {
    page: &'a Page,
    html: Html,
    measures: Vec<Measure>,
    /// A profile has one for each measure, and a trace one in all.
    overviews: Vec<Overview>,
    wakes: Option<Picture>,
    figures: Vec<Figure>,
    listings: Vec<SourceBlock>,
    omissions: Vec<Message>,
}

#[derive(Template)]
#[template(path = "html/page.html")]
struct Document<'a> {
    is_served: bool,
    measure_key: &'static str,
    measures: &'a [Measure],
    overviews: &'a [Overview],
    /// Each in parts, of which every second one is a command.
    warnings: Vec<Vec<XmlText>>,
    trace: Option<TraceSections>,
    wakes: Option<&'a Picture>,
    /// The user's own, each a heading and its paragraphs.
    sections: Vec<(XmlText, Vec<XmlText>)>,
    figures: &'a [Figure],
    stacks: Option<StackSections>,
    /// The page holds every sample, so that the reader can filter them.
    is_whole: bool,
    listings: Vec<SourceBlock>,
    omissions: Vec<String>,
    /// One for each overview.
    markdown: Vec<String>,
    data: String,
    download: Option<String>,
}

#[derive(Template)]
#[template(path = "html/listing.html")]
struct ListingDocument<'a> {
    listings: Vec<SourceBlock>,
    pattern: &'a str,
    choices: &'a [(String, String)],
    back: &'a str,
}

impl<'a> Content<'a> {
    fn new(page: &'a Page, html: Html) -> Self {
        let mut facts = page.facts.clone();
        let filters = page.view.active_filters();
        if !filters.is_empty() {
            facts.push(("Stack filters".to_owned(), filters.join(", ")));
        }
        let measures = Measure::all(page);
        let overviews = match &page.trace {
            Some(trace) => vec![Overview::of_trace(&trace.summary, &page.view)],
            None => measures
                .iter()
                .map(|measure| Overview::of_profile(&measure.graph(), measures.len()))
                .collect(),
        };
        let overviews = overviews
            .into_iter()
            .map(|overview| overview.about(&page.title, &facts, page.command.as_deref()));
        let mut omissions = Vec::new();
        let wakes = page.wake_graph.as_ref().and_then(|drawing| {
            let picture = Picture::new(drawing, &html.wording);
            picture
                .map_err(|cause| omissions.push(graphs::omission(&cause)))
                .ok()
        });
        Self {
            page,
            html,
            overviews: overviews.collect(),
            wakes,
            figures: graphs::figures(held(&measures, html), &html.wording, &mut omissions),
            listings: source::listings(page, &html.wording),
            measures,
            omissions,
        }
    }

    fn data(&self, trace: Option<&TraceSections>, budget: &Budget) -> Data {
        Data {
            is_served: self.html.is_served,
            measure_key: measures::key(self.page),
            measure_options: self
                .measures
                .iter()
                .map(|measure| (measure.id.clone(), measure.option.clone()))
                .collect(),
            graph_command: self
                .page
                .graph_command
                .clone()
                .unwrap_or_else(|| "wakegraph svg FILE".to_owned()),
            own_filters: self.page.view.active_filters(),
            timeline: trace
                .and_then(|trace| trace.timeline.as_ref())
                .map(|chart| chart.data.clone()),
            stacks: StackData::new(held(&self.measures, self.html), budget, trace.is_some()),
        }
    }

    fn document(&self, mut budget: Budget) -> Result<Document<'_>> {
        let trace = self
            .page
            .trace
            .as_ref()
            .map(|trace| TraceSections::new(trace, &mut budget));
        let has_stacks = self
            .measures
            .iter()
            .any(|measure| measure.view.emptiness().is_none());
        let (data, stacks) = rayon::join(
            || self.data(trace.as_ref(), &budget),
            || has_stacks.then(|| StackSections::new(&self.measures[0], &budget)),
        );
        let is_whole = data.stacks.is_whole();
        if !is_whole {
            budget.omit("The samples themselves, and so the thinnest frames of the flame graph and the call tree.".into());
        }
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
        let table = match &trace {
            Some(trace) => Some(trace.changes.as_ref().unwrap_or(&trace.threads)),
            None => stacks.as_ref().map(|stacks| &stacks.sides[0].top),
        };
        let warnings: Vec<_> = self
            .page
            .warnings
            .iter()
            .map(|text| XmlText::capped(text, MAX_NAME_CHARS))
            .collect();
        // The table is of the first measure.
        let tables = std::iter::once(table).chain(std::iter::repeat(None));
        let markdown = self.overviews.iter().zip(tables).map(|(overview, table)| {
            MarkdownSummary {
                overview,
                warnings: &warnings,
                wake_graph: self.page.wake_graph.as_ref(),
                table,
            }
            .to_string()
        });
        Ok(Document {
            is_served: self.html.is_served,
            measure_key: data.measure_key,
            measures: &self.measures,
            overviews: &self.overviews,
            markdown: markdown.collect(),
            warnings: warnings
                .iter()
                .map(|text| prose_and_code(text.as_str()))
                .collect(),
            listings: source::within(&self.listings, &mut budget),
            omissions: budget
                .omissions
                .iter()
                .map(|text| self.html.wording.spell(text))
                .collect(),
            data: script_text(&data)?,
            download: None,
            is_whole,
            trace,
            wakes: self.wakes.as_ref(),
            sections: self
                .page
                .sections
                .iter()
                .map(|(heading, text)| {
                    (
                        XmlText::new(heading),
                        text.split("\n\n").map(XmlText::new).collect(),
                    )
                })
                .collect(),
            figures,
            stacks,
        })
    }

    /// The download gets the room that the page leaves.
    fn write(&self, out: &mut dyn Write) -> Result<()> {
        if self.html.is_served {
            return Ok(self.document(Budget::fullest())?.write_into(out)?);
        }
        let view = &self.page.view;
        let export = match &self.page.download {
            Some(profile) => profile.clone(),
            None => view.download()?,
        };
        let (fitted, download) = rayon::join(
            || self.fullest_that_fits(),
            || download::encode(&export, MAX_HTML_BYTES),
        );
        let (mut document, room) = fitted?;
        document.download = download?.filter(|download| download.len() <= room);
        if document.download.is_none() {
            let what = Message::from("The pprof profile to download: ");
            document.omissions.push(
                self.html
                    .wording
                    .spell(&(what + Term::Report("pprof") + " has it.")),
            );
        }
        Ok(document.write_into(out)?)
    }

    /// That document, and how many bytes it leaves.
    fn fullest_that_fits(&self) -> Result<(Document<'_>, usize)> {
        for budget in Budget::attempts(&self.omissions) {
            let document = self.document(budget)?;
            let bytes = document.render().map_err(io::Error::other)?.len();
            if let Some(room) = MAX_HTML_BYTES.checked_sub(bytes + RESERVED_BYTES) {
                return Ok((document, room));
            }
        }
        let cause = format!("the report does not fit in {MAX_HTML_BYTES} bytes; narrow it with ");
        let message = Message::from(cause) + Setting::Processes + " or " + Setting::Focus;
        Err(Error::new(ErrorKind::TooLarge, message))
    }
}

/// The measures whose figures are in the page. A server gives the others when they are chosen.
fn held(measures: &[Measure], html: Html) -> &[Measure] {
    if html.is_served {
        &measures[..1]
    } else {
        measures
    }
}

/// A message in parts. Every second one is a command or a flag, which no line break may split.
fn prose_and_code(text: &str) -> Vec<XmlText> {
    let code = Regex::new(r"`[^`]*`|\B--[a-z][a-z-]*").expect("the pattern is valid");
    let commands = code
        .find_iter(text)
        .map(|found| Some(found.as_str().trim_matches('`')));
    let pairs = code.split(text).zip(commands.chain([None]));
    pairs
        .flat_map(|(prose, code)| [Some(prose), code])
        .flatten()
        .map(XmlText::new)
        .collect()
}
