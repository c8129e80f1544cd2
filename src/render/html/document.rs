//! Puts the page together, with as much detail as fits its size.

use std::io::{self, Write};

use askama::Template;

use super::budget::Budget;
use super::data::Data;
use super::graphs::Figure;
use super::overview::Overview;
use super::source::{self, Listing};
use super::stacks::StackSections;
use super::threads::{TraceFigures, TraceSections};
use super::{download, markdown};
use crate::limits::MAX_HTML_BYTES;
use crate::messages::Warnings;
use crate::profile::View;
use crate::render::svg::{MAX_NAME_CHARS, XmlText};
use crate::{Error, ErrorKind, Result};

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
/// Kept free for the download's link, or for the line that says why there is none.
const RESERVED_BYTES: usize = 1_000;

/// The parts of a report that are the same whatever its budget.
pub(super) struct Content<'a> {
    pub overview: Overview,
    pub warnings: Warnings,
    pub trace: Option<TraceFigures<'a>>,
    pub figures: Vec<Figure>,
    pub listings: Vec<Listing>,
    pub omissions: Vec<String>,
}

#[derive(Template)]
#[template(path = "html/page.html")]
struct Document<'a> {
    overview: &'a Overview,
    warnings: Vec<XmlText>,
    trace: Option<TraceSections>,
    figures: &'a [Figure],
    stacks: Option<StackSections>,
    listings: Vec<Listing>,
    omissions: Vec<String>,
    markdown: String,
    data: String,
    download: Option<String>,
}

impl Content<'_> {
    fn document(&self, view: &mut View, mut budget: Budget) -> Result<Document<'_>> {
        let trace = self
            .trace
            .as_ref()
            .map(|trace| TraceSections::new(trace, &mut budget));
        let mut data = Data::new(
            view,
            trace.as_ref().and_then(|trace| trace.timeline.as_ref()),
        );
        let stacks = view
            .emptiness
            .is_none()
            .then(|| StackSections::new(view, &mut data, &mut budget));
        let warnings: Vec<_> = self
            .warnings
            .as_slice()
            .iter()
            .map(|text| XmlText::capped(&text.to_string(), MAX_NAME_CHARS))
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
        budget.note_cut(figures.len(), self.figures.len(), "graphs", "svg");
        Ok(Document {
            markdown: markdown::Summary {
                overview: &self.overview,
                warnings: &warnings,
                table,
            }
            .to_string(),
            listings: source::within(&self.listings, &mut budget),
            overview: &self.overview,
            omissions: budget.omissions,
            data: data.script_text()?,
            download: None,
            warnings,
            trace,
            figures,
            stacks,
        })
    }

    /// The download, which is `export` or else the view itself, gets the room that the page leaves.
    pub fn write(&self, mut view: View, export: Option<View>, out: &mut dyn Write) -> Result<()> {
        for budget in Budget::attempts(&self.omissions) {
            let mut document = self.document(&mut view, budget)?;
            let bytes = document.render().map_err(io::Error::other)?.len();
            let Some(room) = MAX_HTML_BYTES.checked_sub(bytes + RESERVED_BYTES) else {
                continue;
            };
            document.download = download::encode(export.as_ref().unwrap_or(&view), room)?;
            if document.download.is_none() {
                document
                    .omissions
                    .push("The pprof profile to download. “wakegraph pprof” writes it.".to_owned());
            }
            return Ok(document.write_into(out)?);
        }
        Err(Error::new(
            ErrorKind::TooLarge,
            format!(
                "the report does not fit in {MAX_HTML_BYTES} bytes; narrow it with --process or --focus"
            ),
        ))
    }
}
