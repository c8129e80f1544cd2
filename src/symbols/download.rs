//! Fetches one file over HTTP, giving up on a server that stalls.

use std::error::Error;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::time::Duration;

use reqwest::{StatusCode, Url};
use tokio::runtime::Runtime;
use tokio::time::{Instant, timeout_at};

use super::trouble::Trouble;
use crate::progress::Progress;

/// Above the largest PDBs, which are Chromium's.
const MAX_FILE_BYTES: u64 = 16 << 30;
/// A server that sends less than this in one time-out has stalled, though it trickles.
const MIN_PROGRESS_BYTES: u64 = 16 << 10;
const CABINET: &[u8; 4] = b"MSCF";

pub(super) struct Client {
    http: reqwest::Client,
    runtime: Runtime,
    timeout: Duration,
    progress: Progress,
}

/// reqwest's own text repeats the URL, which may hold a password, and hides the reason.
fn failure(error: &(dyn Error + 'static)) -> Trouble {
    let root = std::iter::successors(Some(error), |&error| error.source())
        .last()
        .unwrap_or(error);
    Trouble::Broken(format!("cannot be reached ({root})"))
}

impl Client {
    pub fn new(timeout: Duration, progress: Progress) -> Result<Self, Trouble> {
        let agent = concat!("wakegraph/", env!("CARGO_PKG_VERSION"));
        let http = reqwest::Client::builder()
            .user_agent(agent)
            .build()
            .map_err(|error| failure(&error))?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        Ok(Self {
            http,
            runtime: runtime.map_err(|error| failure(&error))?,
            timeout,
            progress,
        })
    }

    /// Writes the file at `url/parts...`, unpacked if it is a cabinet.
    pub fn get(&self, url: &str, parts: &[&str], into: &mut File) -> Result<(), Trouble> {
        let mut url = Url::parse(url).map_err(|error| failure(&error))?;
        url.path_segments_mut()
            .map_err(|()| Trouble::Broken("is not a URL".into()))?
            .pop_if_empty()
            .extend(parts);
        self.runtime.block_on(self.receive(
            url,
            &format!("downloading {}", parts.join("/")),
            into,
        ))?;
        let mut magic = [0; 4];
        into.rewind()?;
        if into.read_exact(&mut magic).is_ok() && &magic == CABINET {
            unpack(into)
                .map_err(|cause| Trouble::BadFile(format!("sent a damaged cabinet ({cause})")))?;
        }
        Ok(())
    }

    async fn receive(&self, url: Url, task: &str, into: &mut File) -> Result<(), Trouble> {
        let stalled = |_| {
            let seconds = self.timeout.as_secs_f64();
            Trouble::Broken(format!(
                "stalled for {seconds} s and was given up (--symbol-timeout allows longer)"
            ))
        };
        let mut deadline = Instant::now() + self.timeout;
        let sent = timeout_at(deadline, self.http.get(url).send())
            .await
            .map_err(stalled)?;
        let mut response = sent.map_err(|error| failure(&error.without_url()))?;
        match response.status() {
            StatusCode::OK => {}
            StatusCode::NOT_FOUND => return Err(Trouble::NotFound),
            status => return Err(Trouble::BadFile(format!("answered {status}"))),
        }
        let _task = self.progress.task(task, response.content_length());
        let mut received = 0;
        let mut received_at_last_deadline = 0;
        while let Some(chunk) = timeout_at(deadline, response.chunk())
            .await
            .map_err(stalled)?
            .map_err(|e| failure(&e.without_url()))?
        {
            // ELF, PE, and PDB or cabinet. This spares the rest of an endless error page.
            let starts_wrongly =
                received == 0 && !matches!(chunk.first(), None | Some(0x7f | b'M'));
            received += chunk.len() as u64;
            if starts_wrongly || received > MAX_FILE_BYTES {
                return Err(Trouble::BadFile(
                    "sent something that is not a symbol file".into(),
                ));
            }
            into.write_all(&chunk)?;
            self.progress.advance(chunk.len() as u64);
            if received - received_at_last_deadline >= MIN_PROGRESS_BYTES {
                deadline = Instant::now() + self.timeout;
                received_at_last_deadline = received;
            }
        }
        Ok(())
    }
}

/// Replaces a cabinet with the one file in it.
fn unpack(file: &mut File) -> io::Result<()> {
    let mut packed = tempfile::tempfile()?;
    file.rewind()?;
    io::copy(file, &mut packed)?;
    packed.rewind()?;
    file.rewind()?;
    file.set_len(0)?;
    let mut cabinet = cab::Cabinet::new(packed)?;
    let first = cabinet
        .folder_entries()
        .flat_map(|folder| folder.file_entries())
        .next();
    let name = first.ok_or(io::ErrorKind::UnexpectedEof)?.name().to_owned();
    io::copy(&mut cabinet.read_file(&name)?, file).map(drop)
}
