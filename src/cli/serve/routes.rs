//! What each path of the server answers. A query's names are those of the prompt's options.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use super::http::{HttpStatus, PLAIN_TEXT, Request, Response};
use crate::cli::form::Form;
use crate::cli::settings;
use crate::render::{Html, Renderer};
use crate::{Error, Input, QueryOptions, Report, Result};

/// A view that takes longer is given up, though its work goes on to its end.
const MOST_TIME: Duration = Duration::from_secs(60);
/// Those that were given up count too.
const MOST_VIEWS_AT_ONCE: usize = 16;
const HTML: &str = "text/html; charset=utf-8";

enum Route {
    Page,
    /// The figures for the page's tables and flame graph.
    Data,
    /// The page's call graph.
    Graph,
    Text(Report),
    Download(Report),
}

impl Route {
    fn of(request: &Request) -> Option<Self> {
        let function = request.query.iter().find(|(name, _)| name == "function");
        let pattern = || function.map_or(".".to_owned(), |(_, pattern)| pattern.clone());
        Some(match &*request.path {
            "/" | "/ui" | "/ui/" => Self::Page,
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
        let mut query = input.query(options)?;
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
                    Some(Form::of(report).extension()),
                )
            }
        };
        Ok(Response {
            status: HttpStatus::OK,
            content_type,
            download,
            body,
        })
    }
}

pub(super) struct Routes {
    input: Input,
    /// Those of the command line.
    options: QueryOptions,
    running: Arc<AtomicUsize>,
}

/// Counts a view for as long as it is being made.
struct RunningView(Arc<AtomicUsize>);

impl Drop for RunningView {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl Routes {
    pub fn new(input: Input, options: QueryOptions) -> Self {
        Self {
            input,
            options,
            running: Arc::default(),
        }
    }

    pub fn answer(&self, request: &Request) -> Response {
        let Some(route) = Route::of(request) else {
            return Response::refusal(HttpStatus::NOT_FOUND, "There is no such view.");
        };
        let answer = self
            .options_of(request)
            .and_then(|options| self.in_time(route, options));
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
                .ok_or_else(|| Error::Invalid(format!("there is no option `{name}`")))?;
            setting.set(&mut options, value)?;
        }
        Ok(options)
    }

    fn in_time(&self, route: Route, options: QueryOptions) -> Result<Response> {
        let running = RunningView(Arc::clone(&self.running));
        if self.running.fetch_add(1, Relaxed) >= MOST_VIEWS_AT_ONCE {
            return Ok(Response::refusal(
                HttpStatus::UNAVAILABLE,
                "Too many views are being drawn. Try again in a moment.",
            ));
        }
        let (sender, answer) = channel();
        let input = self.input.clone();
        std::thread::spawn(move || {
            let answer = route.write(&input, &options);
            drop(running);
            sender.send(answer).ok()
        });
        answer.recv_timeout(MOST_TIME).unwrap_or_else(|fault| {
            let text = match fault {
                RecvTimeoutError::Timeout => format!(
                    "This view takes over {} s. Lower its node count.",
                    MOST_TIME.as_secs()
                ),
                RecvTimeoutError::Disconnected => "This view failed.".to_owned(),
            };
            Ok(Response::refusal(HttpStatus::UNAVAILABLE, &text))
        })
    }
}
