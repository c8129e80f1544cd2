//! Tells a URL from a file's name, and completes it as pprof does.

use std::fmt::{self, Display};
use std::path::Path;

use http::Uri;

use crate::{Error, Result};

const DEFAULT_PATH: &str = "/debug/pprof/profile";

/// A URL that displays without its user, its password and all of its query but `seconds`.
#[derive(Clone, Debug)]
#[cfg_attr(
    not(feature = "symbols"),
    expect(dead_code, reason = "nothing is fetched")
)]
pub(in crate::cli) struct ProfileUrl {
    pub scheme: String,
    /// `USER:PASSWORD`, percent-encoded.
    pub credentials: Option<String>,
    pub host: String,
    pub port: Option<u16>,
    pub path: String,
    /// Its `NAME=VALUE` pairs, but for `seconds`.
    pub query: Vec<String>,
    /// For how long the server is asked to profile.
    pub seconds: Option<u32>,
}

impl ProfileUrl {
    /// Takes `SCHEME://…` and `HOST:PORT[/PATH]`, unless a file has that name.
    pub fn parse(input: &Path, seconds: Option<i32>) -> Option<Result<Self>> {
        let text = input
            .to_str()
            .filter(|text| text.contains(':') && !input.exists())?;
        if !text.contains("://") {
            let url = Self::of_uri(&format!("http://{text}").parse().ok()?, seconds)?;
            return url.port.is_some().then_some(Ok(url));
        }
        // The text may hold a password, so the message has none of it.
        let fault =
            "an input is no valid URL; in a password, write / as %2F, ? as %3F and # as %23";
        let url = text
            .parse()
            .ok()
            .and_then(|uri| Self::of_uri(&uri, seconds));
        Some(url.ok_or_else(|| Error::invalid_option(fault)))
    }

    fn of_uri(uri: &Uri, seconds: Option<i32>) -> Option<Self> {
        let authority = uri.authority()?;
        let (credentials, address) = match authority.as_str().rsplit_once('@') {
            Some((credentials, address)) => (Some(credentials), address),
            None => (None, authority.as_str()),
        };
        if authority.port().is_none() && address != authority.host() {
            return None;
        }
        let pairs = uri
            .query()
            .unwrap_or_default()
            .split('&')
            .filter(|pair| !pair.is_empty());
        let (own, query): (Vec<_>, Vec<_>) = pairs
            .map(str::to_owned)
            .partition(|pair| pair.starts_with("seconds="));
        let own = own
            .last()
            .and_then(|pair| pair["seconds=".len()..].parse().ok());
        let host = Some(authority.host()).filter(|host| !host.is_empty());
        let path = Some(uri.path()).filter(|path| path.len() > 1);
        Some(Self {
            scheme: uri.scheme_str()?.to_ascii_lowercase(),
            credentials: credentials.map(str::to_owned),
            host: host.unwrap_or("localhost").to_owned(),
            port: authority.port_u16(),
            path: path.unwrap_or(DEFAULT_PATH).to_owned(),
            query,
            seconds: seconds
                .filter(|&seconds| seconds > 0)
                .map(i32::unsigned_abs)
                .or(own),
        })
    }

    /// `HOST` or `HOST:PORT`.
    pub fn address(&self) -> String {
        let port = self.port.map(|port| format!(":{port}"));
        format!("{}{}", self.host, port.unwrap_or_default())
    }

    /// Where its server names addresses. Go and gperftools have `symbol` beside their profiles.
    pub fn of_symbols(&self) -> Self {
        let folder = self.path.rsplit_once('/').map_or("", |(folder, _)| folder);
        let name = if folder.ends_with("/pprof") {
            "symbol"
        } else {
            "symbolz"
        };
        Self {
            path: format!("{folder}/{name}"),
            query: Vec::new(),
            seconds: None,
            ..self.clone()
        }
    }
}

impl Display for ProfileUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}{}", self.scheme, self.address(), self.path)?;
        self.seconds
            .map_or(Ok(()), |seconds| write!(f, "?seconds={seconds}"))
    }
}
