//! Talks to the server of a profile.

use std::fs::File;
use std::io::{self, Read};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use ureq::http::{Response, StatusCode};
use ureq::{Agent, Body, RequestBuilder};

use super::address::ProfileUrl;
use super::options::FetchArgs;
use crate::util::limits::MAX_PROFILE_BYTES;
use crate::util::text::elide;
use crate::{Error, Result};

const USUAL_TIMEOUT_S: u64 = 60;
/// The server needs time to send what it has gathered.
const GRACE_S: u64 = 5;
/// The names of some addresses are at most so many times as long as those, and may always be this long.
const SYMBOL_BYTES_PER_BYTE: u64 = 200;
const MIN_SYMBOL_BYTES: u64 = 1 << 20;
const QUOTED_CHARACTERS: usize = 300;

pub(super) struct ProfileClient {
    agent: Agent,
    timeout: Duration,
}

impl ProfileClient {
    pub fn new(url: &ProfileUrl, args: &FetchArgs) -> Result<Self> {
        let asked = args
            .timeout
            .filter(|&seconds| seconds > 0)
            .map(|seconds| seconds.unsigned_abs().into());
        // Go takes 0 seconds for its default.
        let usual = url
            .seconds
            .filter(|&seconds| seconds > 0)
            .map_or(USUAL_TIMEOUT_S, |seconds| {
                u64::from(seconds) * 3 / 2 + GRACE_S
            });
        let timeout = Duration::from_secs(asked.unwrap_or(usual));
        let config = Agent::config_builder()
            .user_agent(concat!("wakegraph/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .timeout_global(Some(timeout))
            .proxy(super::proxy::of_environment(url)?)
            .build();
        #[cfg(feature = "https")]
        let agent = super::tls::agent(config, url, args)?;
        #[cfg(not(feature = "https"))]
        let agent = config.new_agent();
        Ok(Self { agent, timeout })
    }

    pub fn get(&self, url: &ProfileUrl, into: &mut File) -> Result<()> {
        let body = self.body_of(url, signed(self.agent.get(target(url)), url).call())?;
        let size = io::copy(&mut body.into_reader().take(MAX_PROFILE_BYTES + 1), into);
        if size.map_err(|error| self.failure(url, error.into()))? > MAX_PROFILE_BYTES {
            return Err(Error::new(
                crate::ErrorKind::TooLarge,
                format!(
                    "{url} sent more than the limit of {} MiB",
                    MAX_PROFILE_BYTES >> 20
                ),
            ));
        }
        Ok(())
    }

    pub fn post(&self, url: &ProfileUrl, text: String) -> Result<String> {
        let limit =
            (text.len() as u64 * SYMBOL_BYTES_PER_BYTE).clamp(MIN_SYMBOL_BYTES, MAX_PROFILE_BYTES);
        let body = self.body_of(url, signed(self.agent.post(target(url)), url).send(text))?;
        let text = body
            .into_with_config()
            .limit(limit)
            .lossy_utf8(true)
            .read_to_string();
        text.map_err(|error| self.failure(url, error))
    }

    fn body_of(
        &self,
        url: &ProfileUrl,
        response: Result<Response<Body>, ureq::Error>,
    ) -> Result<Body> {
        let response = response.map_err(|error| self.failure(url, error))?;
        let status = response.status();
        if status == StatusCode::OK {
            return Ok(response.into_body());
        }
        let mut said = Vec::new();
        // The status alone will do if the rest does not come.
        let _ = response
            .into_body()
            .into_reader()
            .take(4096)
            .read_to_end(&mut said);
        let said = String::from_utf8_lossy(&said)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        // A server may repeat the request, in any encoding.
        let has_secrets = !url.query.is_empty() || url.credentials.is_some();
        let quote = if said.is_empty() || has_secrets {
            String::new()
        } else {
            format!(": \"{}\"", elide(&said, QUOTED_CHARACTERS))
        };
        Err(Error::unavailable(format!(
            "{url} answered {status}{quote}"
        )))
    }

    fn failure(&self, url: &ProfileUrl, error: ureq::Error) -> Error {
        let cause = match error {
            ureq::Error::Timeout(_) => format!(
                "no whole answer came in {} s; --timeout allows longer",
                self.timeout.as_secs()
            ),
            // Their own text repeats the URL, which may hold a password.
            ureq::Error::BadUri(_) | ureq::Error::Http(_) => {
                "it is no valid http or https URL".to_owned()
            }
            ureq::Error::Io(cause) => cause.to_string(),
            cause => cause.to_string(),
        };
        Error::unavailable(format!("cannot fetch {url}: {cause}"))
    }
}

/// The URL with its whole query, which must be in no message.
fn target(url: &ProfileUrl) -> String {
    let seconds = url.seconds.map(|seconds| format!("seconds={seconds}"));
    let pairs: Vec<_> = url.query.iter().cloned().chain(seconds).collect();
    let separator = if pairs.is_empty() { "" } else { "?" };
    let scheme = url.scheme.trim_end_matches("+insecure");
    format!(
        "{scheme}://{}{}{separator}{}",
        url.address(),
        url.path,
        pairs.join("&")
    )
}

/// The request with the URL's user and password, if it has them.
fn signed<B>(request: RequestBuilder<B>, url: &ProfileUrl) -> RequestBuilder<B> {
    let Some(credentials) = &url.credentials else {
        return request;
    };
    let colon = if credentials.contains(':') { "" } else { ":" };
    let bytes: Vec<_> = percent_decode_str(credentials)
        .chain(colon.bytes())
        .collect();
    request.header(
        "Authorization",
        format!("Basic {}", BASE64_STANDARD.encode(bytes)),
    )
}
