//! Talks to the server of a profile.

use std::fs::File;
use std::io::{self, Read};
use std::time::Duration;

use ureq::http::{Response, StatusCode};
use ureq::{Agent, Body};

use super::address::ProfileUrl;
use super::options::FetchArgs;
use crate::limits::MAX_PROFILE_BYTES;
use crate::text::elide;
use crate::{Error, Result};

const USUAL_TIMEOUT_S: u64 = 60;
/// The server needs time to send what it has gathered.
const GRACE_S: u64 = 5;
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
        let usual = url
            .seconds
            .map_or(USUAL_TIMEOUT_S, |seconds| u64::from(seconds) * 3 / 2);
        let timeout = Duration::from_secs(asked.unwrap_or(usual) + GRACE_S);
        let mut config = Agent::config_builder()
            .user_agent(concat!("wakegraph/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .timeout_global(Some(timeout));
        if ["localhost", "127.", "[::1]"]
            .iter()
            .any(|start| url.host.starts_with(start))
        {
            config = config.proxy(None);
        }
        #[cfg(feature = "https")]
        let config = config.tls_config(tls(url, args)?);
        Ok(Self {
            agent: config.build().new_agent(),
            timeout,
        })
    }

    pub fn get(&self, url: &ProfileUrl, into: &mut File) -> Result<()> {
        let body = self.body_of(url, self.agent.get(url.with_secrets()).call())?;
        let size = io::copy(&mut body.into_reader().take(MAX_PROFILE_BYTES + 1), into);
        if size.map_err(|error| self.failure(url, error.into()))? > MAX_PROFILE_BYTES {
            return Err(Error::Invalid(format!(
                "{url} sent more than the limit of {} MiB",
                MAX_PROFILE_BYTES >> 20
            )));
        }
        Ok(())
    }

    pub fn post(&self, url: &ProfileUrl, text: String) -> Result<String> {
        let body = self.body_of(url, self.agent.post(url.with_secrets()).send(text))?;
        let text = body
            .into_with_config()
            .limit(MAX_PROFILE_BYTES)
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
        let quote = if said.is_empty() {
            String::new()
        } else {
            format!(": \"{}\"", elide(&said, QUOTED_CHARACTERS))
        };
        Err(Error::Invalid(format!("{url} answered {status}{quote}")))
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
        Error::Invalid(format!("cannot fetch {url}: {cause}"))
    }
}

#[cfg(feature = "https")]
fn tls(url: &ProfileUrl, args: &FetchArgs) -> Result<ureq::tls::TlsConfig> {
    use std::path::Path;

    use ureq::tls::{ClientCert, PemItem, PrivateKey, RootCerts, parse_pem};

    let read = |path: &Path| {
        std::fs::read(path).map_err(|error| Error::from(error).about(path.display().to_string()))
    };
    let lacks = |path: &Path, what| {
        Error::Invalid(format!("{} holds no {what} in PEM format", path.display()))
    };
    let certificates = |path: &Path| {
        let certificate = |item| {
            if let Ok(PemItem::Certificate(certificate)) = item {
                Some(certificate)
            } else {
                None
            }
        };
        let found: Vec<_> = parse_pem(&read(path)?).filter_map(certificate).collect();
        Some(found)
            .filter(|found| !found.is_empty())
            .ok_or_else(|| lacks(path, "certificate"))
    };
    let mut config =
        crate::symbols::system_tls().disable_verification(url.scheme.ends_with("+insecure"));
    if let Some(path) = &args.tls_ca {
        config = config.root_certs(RootCerts::new_with_certs(&certificates(path)?));
    }
    if let (Some(certificate), Some(path)) = (&args.tls_cert, &args.tls_key) {
        let key = PrivateKey::from_pem(&read(path)?).map_err(|_| lacks(path, "private key"))?;
        config = config.client_cert(Some(ClientCert::new_with_certs(
            &certificates(certificate)?,
            key,
        )));
    }
    Ok(config.build())
}
