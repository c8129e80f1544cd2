//! What each path of the server answers. A query's names are those of the prompt's options.

use std::io::Write;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use super::http::{HttpStatus, PLAIN_TEXT, Request, Response};
use super::pprof_addresses;
use super::turns::{CHECK_INTERVAL, Turn, Turns};
use crate::cli::output_format::OutputFormat;
use crate::cli::settings;
use crate::profile::Role;
use crate::render::{Html, Pprof, Renderer};
use crate::{Error, Input, QueryOptions, Report, Result};

/// A view that takes longer is given up.
const MAX_TIME: Duration = Duration::from_secs(60);

const BYTES: &str = "application/octet-stream";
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
    /// The stacks that the page shows, as a pprof profile.
    Stacks(Role),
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
            "/pprof" => Self::Stacks(Role::Woken),
            "/pprof-of-wakers" => Self::Stacks(Role::Waker),
            "/html" => Self::Download(Report::Html),
            _ => return None,
        })
    }

    fn write(&self, input: &Input, options: &QueryOptions, turn: &Turn) -> Result<Response> {
        let mut options = options.clone();
        if let Self::Source { pattern, .. } = self {
            options.html.source = Some(pattern.clone());
        }
        let mut query = input.query(&options)?;
        let html = Html::default().with_wording(options.wording).for_server();
        let mut body = turn.output();
        let out = &mut body;
        turn.check()?;
        let content_type = match self {
            Self::Page => html
                .render(&turn.pass(query.page()?)?, out)
                .map(|()| HTML)?,
            Self::Data => {
                html.render_data(&turn.pass(query.view_for(&Report::Html)?)?, out)?;
                "application/json"
            }
            Self::Graph => html
                .render_graph(&turn.pass(query.view_for(&Report::Html)?)?, out)
                .map(|()| HTML)?,
            Self::Source { pattern, choices } => {
                let pairs = choices.iter().map(|(name, value)| (&**name, &**value));
                let back = format!("./#at=graphs&{}", pprof_addresses::query_text(pairs));
                html.render_source(&turn.pass(query.page()?)?, pattern, choices, &back, out)?;
                HTML
            }
            Self::Text(report) => {
                query.render(report, out)?;
                for text in query.spelled_warnings() {
                    write!(out, "\nwarning: {text}")?;
                }
                PLAIN_TEXT
            }
            Self::Stacks(role) => {
                let profile = turn.pass(query.stacks_of_page(*role)?)?;
                Pprof.render(&profile, out).map(|()| BYTES)?
            }
            Self::Download(report) => query.render(report, out).map(|()| BYTES)?,
        };
        let saved_as = match self {
            Self::Stacks(_) => Some(&Report::Pprof),
            Self::Download(report) => Some(report),
            _ => None,
        };
        let header = saved_as.map(|report| {
            let extension = OutputFormat::of(report).extension();
            (
                "Content-Disposition",
                format!("attachment; filename=\"profile.{extension}\""),
            )
        });
        Ok(Response {
            status: HttpStatus::OK,
            content_type,
            header,
            body: body.bytes,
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
                header: Some(("Location", address)),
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
        let is_wanted = || started.elapsed() < MAX_TIME && is_connected();
        let refusal = |text: &str| Ok(Response::refusal(HttpStatus::UNAVAILABLE, text));
        let Some((turn, _waiter)) = self.turns.wait(is_wanted) else {
            return refusal("Too many views are being drawn. Try again in a moment.");
        };
        let (sender, answer) = channel();
        let input = self.input.clone();
        std::thread::spawn(move || {
            let answer = route.write(&input, &options, &turn);
            drop(turn);
            sender.send(answer).ok()
        });
        while is_wanted() {
            match answer.recv_timeout(CHECK_INTERVAL) {
                Ok(answer) => return answer,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return refusal("This view failed."),
            }
        }
        let seconds = MAX_TIME.as_secs();
        refusal(&format!(
            "This view takes over {seconds} s. Lower its node count."
        ))
    }
}
