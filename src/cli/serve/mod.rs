//! `serve`: the HTML report, with every view drawn on request.

mod guard;
mod http;
mod pprof_addresses;
mod routes;
mod turns;

use std::io;
use std::net::{TcpListener, TcpStream};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::job::Job;
use super::messages::{note, warn};
use super::output::browse;
use crate::{Error, Result};
use guard::OriginGuard;
use http::{Client, HttpStatus, Request, Response};
use routes::Routes;

/// Each has a thread, so that a slow view holds up no other.
const MAX_CONNECTIONS: usize = 64;

pub(super) fn run(mut job: Job, address: &str, opens_browser: bool) -> Result<ExitCode> {
    let (host, port) = address
        .rsplit_once(':')
        .unwrap_or(match address.parse::<u16>() {
            Ok(_) => ("", address),
            Err(_) => (address, ""),
        });
    let host = if host.is_empty() { "localhost" } else { host };
    let listen_at = format!(
        "{}:{}",
        if host == "localhost" {
            "127.0.0.1"
        } else {
            host
        },
        if port.is_empty() { "0" } else { port }
    );
    let listener = TcpListener::bind(&listen_at)
        .map_err(|error| Error::from(error).about(format!("cannot listen on {listen_at}")))?;
    let bound = listener.local_addr()?;

    job.symbols.confines_sources = true;
    let input = job.read(&crate::Report::Html)?;
    let mut query = input.query(&job.options)?;
    if !job.output.quiet {
        warn(&query.spelled_warnings());
    }
    // A wrong option is an error now, and not in each view.
    query.view()?;
    if !bound.ip().is_loopback() {
        warn(&[format!(
            "anyone who can reach {bound} can read the profile, and the source that it names"
        )]);
    }
    let url = format!(
        "http://{}:{}",
        if bound.ip().is_unspecified() {
            "localhost"
        } else {
            host
        },
        bound.port()
    );
    note(&format!("Serving web UI on {url}"));
    if opens_browser {
        // Some browsers return only when they are closed.
        std::thread::spawn(move || {
            browse(&url)
                .map_err(|error| note(&format!("Found no browser to open it with ({error})")))
        });
    }

    let guard = OriginGuard::new(host, bound);
    let routes = Routes::new(input, job.options);
    let open = AtomicUsize::new(0);
    std::thread::scope(|scope| {
        for stream in listener.incoming().flatten() {
            if open.fetch_add(1, Relaxed) < MAX_CONNECTIONS {
                let (guard, routes, open) = (&guard, &routes, &open);
                scope.spawn(move || {
                    // A client that has gone needs no answer.
                    let _ = answer(&stream, guard, routes);
                    open.fetch_sub(1, Relaxed);
                });
            } else {
                open.fetch_sub(1, Relaxed);
            }
        }
    });
    Ok(ExitCode::SUCCESS)
}

fn answer(stream: &TcpStream, guard: &OriginGuard, routes: &Routes) -> io::Result<()> {
    let client = Client::new(stream);
    let response = match Request::read(stream)? {
        Ok(request) if guard.allows(&request) => routes.answer(&request, || client.is_connected()),
        Ok(_) => Response::refusal(
            HttpStatus::FORBIDDEN,
            "This server answers only its own pages, at its own address.",
        ),
        Err(refusal) => refusal,
    };
    response.send(&client)
}
