//! What each path of the server answers. A query's names are those of the prompt's options.

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use super::http::{HttpStatus, PLAIN_TEXT, Request, Response};
use super::pprof_addresses;
use super::turns::{CHECK_INTERVAL, Turns};
use crate::cli::output_format::OutputFormat;
use crate::cli::settings;
use crate::render::{Html, Pprof, Renderer};
use crate::{Error, Input, QueryOptions, Report, Result};

/// A view that takes longer is given up, though its work goes on to its end.
const MAX_TIME: Duration = Duration::from_secs(60);

const HTML: &str = "text/html; charset=utf-8";

enum Route {
    Page,
    /// The figures for the page's tables and flame graph.
    Data,
    /// The page's call graph.
    Graph,
    /// The functions that match a pattern, and the rest of the request's query.
    Source {
        pattern: String,
        choices: Vec<(String, String)>,
    },
    Text(Report),
    Download(Report),
}

impl Route {
    fn of(request: &Request) -> Option<Self> {
        let function = request.query.iter().find(|(name, _)| name == "function");
        let pattern = || function.map_or(".".to_owned(), |(_, pattern)| pattern.clone());
        Some(match &*request.path {
            "/" => Self::Page,
            "/source" => Self::Source {
                pattern: pattern(),
                choices: request
                    .query
                    .iter()
                    .filter(|(name, _)| name != "function")
                    .cloned()
                    .collect(),
            },
            "/data" => Self::Data,
            "/graph" => Self::Graph,
            "/top" => Self::Text(Report::Top),
            "/peek" => Self::Text(Report::Peek(pattern())),
            "/list" => Self::Text(Report::List(pattern())),
            "/disasm" => Self::Text(Report::Disasm(pattern())),
            "/dot" => Self::Download(Report::Dot),
            "/svg" => Self::Download(Report::Svg),
            "/callgrind" => Self::Download(Report::Callgrind),
            "/pprof" => Self::Download(Report::Pprof),
            "/html" => Self::Download(Report::Html),
            _ => return None,
        })
    }

    fn write(&self, input: &Input, options: &QueryOptions) -> Result<Response> {
        let mut options = options.clone();
        if let Self::Source { pattern, .. } = self {
            options.html.source = Some(pattern.clone());
        }
        let mut query = input.query(&options)?;
        let html = Html::default().with_wording(options.wording).for_server();
        let mut body = Vec::new();
        let (content_type, download) = match self {
            Self::Page => html
                .render(&query.page()?, &mut body)
                .map(|()| (HTML, None))?,
            Self::Data => html
                .render_data(&query.view_for(&Report::Html)?, &mut body)
                .map(|()| ("application/json", None))?,
            Self::Graph => html
                .render_graph(&query.view_for(&Report::Html)?, &mut body)
                .map(|()| (HTML, None))?,
            Self::Source { pattern, choices } => {
                let pairs = choices.iter().map(|(name, value)| (&**name, &**value));
                let back = format!("./#at=graphs&{}", pprof_addresses::query_text(pairs));
                html.render_source(&query.page()?, pattern, choices, &back, &mut body)?;
                (HTML, None)
            }
            // It opens on the sample type that the page shows.
            Self::Download(Report::Pprof) if input.trace().is_none() => {
                let view = query.view_for(&Report::Pprof)?;
                Pprof.render(
                    &view
                        .export()?
                        .with_default_sample_type(view.sample_type().name),
                    &mut body,
                )?;
                (
                    "application/octet-stream",
                    Some(OutputFormat::of(&Report::Pprof).extension()),
                )
            }
            Self::Text(report) => {
                query.render(report, &mut body)?;
                body.extend(
                    query
                        .spelled_warnings()
                        .iter()
                        .flat_map(|text| format!("\nwarning: {text}").into_bytes()),
                );
                (PLAIN_TEXT, None)
            }
            Self::Download(report) => {
                query.render(report, &mut body)?;
                (
                    "application/octet-stream",
                    Some(OutputFormat::of(report).extension()),
                )
            }
        };
        Ok(Response {
            status: HttpStatus::OK,
            content_type,
            download,
            location: None,
            body,
        })
    }
}

pub(super) struct Routes {
    input: Input,
    /// Those of the command line.
    options: QueryOptions,
    turns: Arc<Turns>,
}

impl Routes {
    pub fn new(input: Input, options: QueryOptions) -> Self {
        Self {
            input,
            options,
            turns: Arc::default(),
        }
    }

    pub fn answer(&self, request: &Request, is_connected: impl Fn() -> bool) -> Response {
        if let Some(address) = pprof_addresses::translate(&request.path, &request.query) {
            return Response {
                location: Some(address),
                ..Response::refusal(HttpStatus::FOUND, "")
            };
        }
        let Some(route) = Route::of(request) else {
            return Response::refusal(HttpStatus::NOT_FOUND, "There is no such view.");
        };
        let answer = self
            .options_of(request)
            .and_then(|options| self.in_time(route, options, is_connected));
        answer.unwrap_or_else(|error| {
            Response::refusal(
                HttpStatus::BAD_REQUEST,
                &self.options.wording.spell(&error.message()),
            )
        })
    }

    fn options_of(&self, request: &Request) -> Result<QueryOptions> {
        let mut options = self.options.clone();
        for (name, value) in request.query.iter().filter(|(name, _)| name != "function") {
            let setting = settings::find(name)
                .ok_or_else(|| Error::invalid_option(format!("there is no option `{name}`")))?;
            setting.set(&mut options, value)?;
        }
        Ok(options)
    }

    fn in_time(
        &self,
        route: Route,
        options: QueryOptions,
        is_connected: impl Fn() -> bool,
    ) -> Result<Response> {
        let started = Instant::now();
        // A client may close its own half of the connection as soon as it has asked.
        let is_wanted =
            || started.elapsed() < CHECK_INTERVAL || started.elapsed() < MAX_TIME && is_connected();
        let Some(turn) = self.turns.wait(is_wanted) else {
            let text = "Too many views are being drawn. Try again in a moment.";
            return Ok(Response::refusal(HttpStatus::UNAVAILABLE, text));
        };
        let (sender, answer) = channel();
        let input = self.input.clone();
        std::thread::spawn(move || {
            let answer = route.write(&input, &options);
            drop(turn);
            sender.send(answer).ok()
        });
        answer.recv_timeout(MAX_TIME).unwrap_or_else(|fault| {
            let text = match fault {
                RecvTimeoutError::Timeout => format!(
                    "This view takes over {} s. Lower its node count.",
                    MAX_TIME.as_secs()
                ),
                RecvTimeoutError::Disconnected => "This view failed.".to_owned(),
            };
            Ok(Response::refusal(HttpStatus::UNAVAILABLE, &text))
        })
    }
}
