//! One request and its answer on a connection, each within a size and a time.

use std::cell::Cell;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

use percent_encoding::percent_decode_str;

const MAX_REQUEST_BYTES: usize = 32 << 10;
const MAX_HEADERS: usize = 100;
/// For a whole request to come, and for each part of an answer to be taken.
const PATIENCE: Duration = Duration::from_secs(10);
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src 'self' data:; \
    connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

#[derive(Clone, Copy)]
pub(super) struct HttpStatus(&'static str);

impl HttpStatus {
    pub const OK: Self = Self("200 OK");
    pub const FOUND: Self = Self("302 Found");
    pub const BAD_REQUEST: Self = Self("400 Bad Request");
    pub const FORBIDDEN: Self = Self("403 Forbidden");
    pub const NOT_FOUND: Self = Self("404 Not Found");
    pub const WRONG_METHOD: Self = Self("405 Method Not Allowed");
    pub const BODY_TOO_LARGE: Self = Self("413 Content Too Large");
    pub const HEAD_TOO_LARGE: Self = Self("431 Request Header Fields Too Large");
    pub const UNAVAILABLE: Self = Self("503 Service Unavailable");
}

pub(super) struct Request {
    pub path: String,
    pub query: Vec<(String, String)>,
    headers: Vec<(String, String)>,
}

impl Request {
    /// The request, or the answer that refuses it.
    pub fn read(mut stream: &TcpStream) -> io::Result<Result<Self, Response>> {
        let deadline = Instant::now() + PATIENCE;
        let mut bytes = vec![0; MAX_REQUEST_BYTES];
        let mut filled = 0;
        while filled < bytes.len() {
            // A time-out of zero is an error, which ends a request that trickles.
            stream.set_read_timeout(Some(deadline.saturating_duration_since(Instant::now())))?;
            filled += Some(stream.read(&mut bytes[filled..])?)
                .filter(|&count| count > 0)
                .ok_or(io::ErrorKind::UnexpectedEof)?;
            let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
            let mut head = httparse::Request::new(&mut headers);
            match head.parse(&bytes[..filled]) {
                Ok(httparse::Status::Partial) => {}
                Ok(httparse::Status::Complete(_)) => return Ok(Self::of(&head)),
                Err(httparse::Error::TooManyHeaders) => break,
                Err(fault) => {
                    return Ok(Err(Response::refusal(
                        HttpStatus::BAD_REQUEST,
                        &fault.to_string(),
                    )));
                }
            }
        }
        let text = format!("A request has at most {} KiB.", MAX_REQUEST_BYTES >> 10);
        Ok(Err(Response::refusal(HttpStatus::HEAD_TOO_LARGE, &text)))
    }

    fn of(head: &httparse::Request<'_, '_>) -> Result<Self, Response> {
        let target = head.path.unwrap_or_default();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let decode = |text: &str| {
            percent_decode_str(&text.replace('+', " "))
                .decode_utf8_lossy()
                .into_owned()
        };
        let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
        let headers = head.headers.iter().map(|header| {
            (
                header.name.to_ascii_lowercase(),
                String::from_utf8_lossy(header.value).into_owned(),
            )
        });
        let request = Self {
            path: path.to_owned(),
            query: pairs
                .map(|(name, value)| (decode(name), decode(value)))
                .collect(),
            headers: headers.collect(),
        };
        let has_body = request
            .header("content-length")
            .is_some_and(|length| length != "0")
            || request.header("transfer-encoding").is_some();
        match head.method {
            _ if has_body => Err(Response::refusal(
                HttpStatus::BODY_TOO_LARGE,
                "A request has no body.",
            )),
            Some("GET") => Ok(request),
            _ => Err(Response::refusal(
                HttpStatus::WRONG_METHOD,
                "Only GET is answered.",
            )),
        }
    }

    /// `name` is in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(known, _)| known == name)
            .map(|(_, value)| value.as_str())
    }
}

/// A client that has asked, and waits for its answer.
pub(super) struct Client<'a> {
    stream: &'a TcpStream,
    /// What is still to be sent of the words that start every answer.
    unsent: Cell<&'static str>,
}

impl<'a> Client<'a> {
    pub fn new(stream: &'a TcpStream) -> Self {
        Self {
            stream,
            unsent: Cell::new("HTTP/1.1 "),
        }
    }

    /// A client may close its own half as soon as it has asked. Only sending to it tells that from
    /// leaving, as the connection is then reset.
    pub fn is_connected(&self) -> bool {
        let mut stream = self.stream;
        let peeked = stream
            .set_read_timeout(Some(Duration::from_millis(1)))
            .and_then(|()| stream.peek(&mut [0]));
        match peeked.map_err(|fault| fault.kind()) {
            Ok(0) => {
                stream.write_all(self.unsent.take().as_bytes()).is_ok()
                    && stream.peer_addr().is_ok()
            }
            Ok(_) | Err(io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) => true,
            Err(_) => false,
        }
    }
}

pub(super) struct Response {
    pub status: HttpStatus,
    pub content_type: &'static str,
    /// A name and a value, beside those that every answer has.
    pub header: Option<(&'static str, String)>,
    pub body: Vec<u8>,
}

pub(super) const PLAIN_TEXT: &str = "text/plain; charset=utf-8";

impl Response {
    pub fn refusal(status: HttpStatus, text: &str) -> Self {
        Self {
            status,
            content_type: PLAIN_TEXT,
            header: None,
            body: text.into(),
        }
    }

    pub fn send(&self, client: &Client<'_>) -> io::Result<()> {
        let mut stream = client.stream;
        let header = self
            .header
            .as_ref()
            .map(|(name, value)| format!("{name}: {value}\r\n"));
        let head = format!(
            "{}{}\r\nContent-Type: {}\r\nContent-Length: {}\r\n{}Content-Security-Policy: {POLICY}\r\n\
             X-Content-Type-Options: nosniff\r\nReferrer-Policy: no-referrer\r\nCache-Control: no-store\r\n\
             Connection: close\r\n\r\n",
            client.unsent.take(),
            self.status.0,
            self.content_type,
            self.body.len(),
            header.unwrap_or_default()
        );
        stream.set_write_timeout(Some(PATIENCE))?;
        stream.write_all(&[head.as_bytes(), &self.body].concat())?;
        stream.shutdown(Shutdown::Write)?;
        // Closing with a part of the request unread would reset the connection, and lose the answer.
        let deadline = Instant::now() + PATIENCE / 10;
        loop {
            stream.set_read_timeout(Some(deadline.saturating_duration_since(Instant::now())))?;
            if stream.read(&mut [0; 8192])? == 0 {
                return Ok(());
            }
        }
    }
}
