//! Tells a URL from a file's name, and completes it as pprof does.

use std::fmt::{self, Display};
use std::path::Path;

const DEFAULT_PATH: &str = "/debug/pprof/profile";

/// It displays without its user, its password and all of its query but `seconds`.
#[derive(Clone, Debug)]
pub(in crate::cli) struct ProfileUrl {
    pub scheme: String,
    /// With its `@`, or empty.
    credentials: String,
    /// With its port.
    pub host: String,
    pub path: String,
    query: Vec<String>,
    /// For how long the server is asked to profile.
    pub seconds: Option<u32>,
}

impl ProfileUrl {
    /// Takes `SCHEME://…` and `HOST:PORT[/PATH]`, unless a file has that name.
    pub fn parse(input: &Path, seconds: Option<i32>) -> Option<Self> {
        let text = input
            .to_str()
            .filter(|text| text.contains(':') && !input.exists())?;
        let (scheme, rest) = text.split_once("://").unwrap_or(("", text));
        let rest = rest.split('#').next().unwrap_or(rest);
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        // A password may hold a slash, so the host starts after the last `@`.
        let (credentials, rest) = rest.split_at(rest.rfind('@').map_or(0, |at| at + 1));
        let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        if scheme.is_empty() {
            host.rsplit_once(':')?.1.parse::<u16>().ok()?;
        }
        let (own, mut query): (Vec<_>, Vec<_>) = query
            .split('&')
            .filter(|pair| !pair.is_empty())
            .map(str::to_owned)
            .partition(|pair| pair.starts_with("seconds="));
        let own = own
            .last()
            .and_then(|pair| pair["seconds=".len()..].parse().ok());
        let seconds = seconds
            .filter(|&seconds| seconds > 0)
            .map(i32::unsigned_abs)
            .or(own);
        query.extend(seconds.map(|seconds| format!("seconds={seconds}")));
        Some(Self {
            scheme: if scheme.is_empty() {
                "http".to_owned()
            } else {
                scheme.to_ascii_lowercase()
            },
            credentials: credentials.replace('/', "%2F"),
            host: if host.starts_with(':') {
                format!("localhost{host}")
            } else {
                host.to_owned()
            },
            path: if path.len() <= 1 { DEFAULT_PATH } else { path }.to_owned(),
            query,
            seconds,
        })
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

    /// All of it, which must be in no message.
    #[cfg_attr(
        not(feature = "symbols"),
        expect(dead_code, reason = "nothing is fetched")
    )]
    pub fn with_secrets(&self) -> String {
        let scheme = self.scheme.trim_end_matches("+insecure");
        let separator = if self.query.is_empty() { "" } else { "?" };
        format!(
            "{scheme}://{}{}{}{separator}{}",
            self.credentials,
            self.host,
            self.path,
            self.query.join("&")
        )
    }
}

impl Display for ProfileUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}{}", self.scheme, self.host, self.path)?;
        self.seconds
            .map_or(Ok(()), |seconds| write!(f, "?seconds={seconds}"))
    }
}
