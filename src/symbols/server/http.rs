//! Fetches one file over HTTP, giving up on a server that stalls.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::time::{Duration, Instant};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ureq::http::StatusCode;
use ureq::{Agent, Body};

use super::error::FetchError;
use super::request_limits::RequestLimits;
use crate::util::progress::Progress;

/// A server that sends less than this in one time-out has stalled, though it trickles.
const MIN_PROGRESS_BYTES: u64 = 16 << 10;
const CABINET: &[u8; 4] = b"MSCF";

/// What is escaped in a part of a URL's path.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
const CHUNK_BYTES: usize = 64 << 10;

pub(crate) struct Client {
    agent: Agent,
    timeout: Duration,
    progress: Progress,
}

#[cfg(feature = "https")]
#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but the provider that has it is a large C \
              build"
)]
pub(crate) fn crypto_provider() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// Trusts the certificates that the system does.
#[cfg(feature = "https")]
fn system_tls() -> ureq::tls::TlsConfigBuilder {
    ureq::tls::TlsConfig::builder()
        .root_certs(ureq::tls::RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(crypto_provider())
}

/// The URL with more parts at the end of its path. A query, which may hold a token, stays.
fn joined(url: &str, parts: &[String]) -> String {
    let (start, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let mut joined = start.trim_end_matches('/').to_owned();
    for part in parts {
        joined.push('/');
        joined.extend(utf8_percent_encode(part, RESERVED));
    }
    joined + query
}

impl Client {
    /// The client uses the system's proxy.
    pub fn new(timeout: Duration, progress: Progress) -> Self {
        let config = Agent::config_builder()
            .user_agent(concat!("wakegraph/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .timeout_resolve(Some(timeout))
            .timeout_connect(Some(timeout))
            .timeout_send_request(Some(timeout))
            .timeout_recv_response(Some(timeout))
            .timeout_per_read(Some(timeout));
        #[cfg(feature = "https")]
        let config = config.tls_config(system_tls().build());
        Self {
            agent: config.build().new_agent(),
            timeout,
            progress,
        }
    }

    /// Writes the file at `url/parts...`, unpacked if it is a cabinet.
    pub fn get(
        &self,
        url: &str,
        parts: &[String],
        limits: &RequestLimits,
        into: &mut File,
    ) -> Result<(), FetchError> {
        let request = self.agent.get(joined(url, parts));
        let response = limits
            .headers
            .iter()
            .fold(request, |request, (name, value)| {
                request.header(name, value)
            })
            .call()
            .map_err(|error| self.failure(error))?;
        match response.status() {
            StatusCode::OK => {}
            // A bucket that may not be listed says "forbidden" of what it does not have.
            status @ (StatusCode::NOT_FOUND | StatusCode::FORBIDDEN) => {
                return Err(FetchError::NotFound(status.to_string()));
            }
            status => return Err(FetchError::BadFile(format!("answered {status}"))),
        }
        let body = response.into_body();
        let task = self.progress.task(
            &format!("downloading {}", parts.join("/")),
            body.content_length(),
        );
        if body.content_length() > Some(limits.max_bytes) {
            return Err(too_large(limits));
        }
        self.receive(body, limits, into)?;
        drop(task);

        let mut magic = [0; 4];
        into.rewind()?;
        if into.read_exact(&mut magic).is_ok() && &magic == CABINET {
            unpack_in_place(into).map_err(|cause| {
                FetchError::BadFile(format!("sent a damaged cabinet ({cause})"))
            })?;
        }
        Ok(())
    }

    fn receive(
        &self,
        body: Body,
        limits: &RequestLimits,
        into: &mut File,
    ) -> Result<(), FetchError> {
        let mut body = body.into_reader();
        let mut buffer = vec![0; CHUNK_BYTES];
        let mut received = 0;
        let mut deadline = Instant::now() + self.timeout;
        let mut due_by_deadline = MIN_PROGRESS_BYTES;
        while let count @ 1.. = body
            .read(&mut buffer)
            .map_err(|error| self.interruption(error.into()))?
        {
            // ELF, PE, and PDB or cabinet. This spares the rest of an endless error page.
            let starts_wrongly = received == 0 && !matches!(buffer[0], b'\x7f' | b'M');
            received += count as u64;
            if received > limits.max_bytes {
                return Err(too_large(limits));
            } else if starts_wrongly {
                return Err(FetchError::BadFile(
                    "sent something that is not a symbol file".into(),
                ));
            }
            into.write_all(&buffer[..count])?;
            self.progress.advance(count as u64);
            if received >= due_by_deadline {
                deadline = Instant::now() + self.timeout;
                due_by_deadline = received + MIN_PROGRESS_BYTES;
            } else if Instant::now() > deadline {
                return Err(FetchError::Stalled(self.timeout));
            }
        }
        Ok(())
    }

    /// The server has answered, so it may well send the next file whole.
    fn interruption(&self, error: ureq::Error) -> FetchError {
        match error {
            ureq::Error::Timeout(_) => FetchError::Stalled(self.timeout),
            cause => FetchError::BadFile(format!("broke off a download ({cause})")),
        }
    }

    fn failure(&self, error: ureq::Error) -> FetchError {
        match error {
            ureq::Error::Timeout(_) => FetchError::Stalled(self.timeout),
            // Their own text repeats the URL, which may hold a password.
            ureq::Error::BadUri(_) | ureq::Error::Http(_) => {
                FetchError::Broken("is not a URL".into())
            }
            ureq::Error::Io(cause) => FetchError::Broken(format!("cannot be reached ({cause})")),
            cause => FetchError::Broken(format!("cannot be reached ({cause})")),
        }
    }
}

fn too_large(limits: &RequestLimits) -> FetchError {
    FetchError::BadFile(format!(
        "has a file that is over the limit of {} bytes",
        limits.max_bytes
    ))
}

/// Replaces a cabinet with the one file in it.
fn unpack_in_place(file: &mut File) -> io::Result<()> {
    let mut packed = crate::util::scratch::file()?;
    file.rewind()?;
    io::copy(file, &mut packed)?;
    packed.rewind()?;
    file.rewind()?;
    file.set_len(0)?;
    unpack(packed, file)
}

/// Writes the first file of a cabinet.
pub(crate) fn unpack(packed: File, file: &mut File) -> io::Result<()> {
    let mut cabinet = cab::Cabinet::new(packed)?;
    let first = cabinet
        .folder_entries()
        .flat_map(|folder| folder.file_entries())
        .next();
    let name = first.ok_or(io::ErrorKind::UnexpectedEof)?.name().to_owned();
    io::copy(&mut cabinet.read_file(&name)?, file).map(drop)
}
