//! Asks the named servers for files, keeps what they send, and remembers how they failed.

pub(crate) mod error;
#[cfg(feature = "symbols")]
pub(crate) mod http;
pub(crate) mod miss_cache;
pub(crate) mod request_limits;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::util::scratch::UnfinishedFile;

#[cfg(not(feature = "symbols"))]
use super::disabled::http;
use super::locate::open::open_regular;
use super::locate::search_path::default_cache;
use super::locate::search_path::{Protocol, Server};
use crate::util::progress::Progress;
use crate::{Message, Setting};
use error::FetchError;
use http::Client;
use miss_cache::Miss;
use request_limits::RequestLimits;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

/// A server that fails so often in a row is not asked again.
const MAX_FAILURES: u32 = 3;

/// How a server has behaved.
#[derive(Default)]
struct ServerHealth {
    worst: Option<FetchError>,
    failures_in_a_row: u32,
}

impl ServerHealth {
    fn is_given_up(&self) -> bool {
        self.failures_in_a_row >= MAX_FAILURES
            || matches!(
                self.worst,
                Some(FetchError::Broken(_) | FetchError::Stalled(_))
            )
    }

    fn note(&mut self, outcome: Result<(), FetchError>) {
        match outcome {
            _ if self.is_given_up() => {}
            Ok(()) => self.failures_in_a_row = 0,
            Err(missing @ FetchError::NotFound(_)) => {
                self.failures_in_a_row = 0;
                self.worst.get_or_insert(missing);
            }
            Err(fetch_error) => {
                self.failures_in_a_row += 1;
                self.worst = Some(fetch_error);
            }
        }
    }
}

pub(super) struct Servers {
    list: Vec<Server>,
    timeout: Duration,
    progress: Progress,
    client: OnceLock<Client>,
    /// By URL.
    health: Mutex<BTreeMap<String, ServerHealth>>,
}

impl Servers {
    pub fn new(list: Vec<Server>, timeout: Option<Duration>, progress: Progress) -> Self {
        let inherited = || {
            let seconds: i64 = std::env::var("DEBUGINFOD_TIMEOUT")
                .ok()?
                .trim()
                .parse()
                .ok()?;
            Some(if seconds > 0 {
                Duration::from_secs(seconds.unsigned_abs())
            } else {
                MAX_TIMEOUT
            })
        };
        let timeout = timeout.or_else(inherited).unwrap_or(DEFAULT_TIMEOUT);
        Self {
            list,
            timeout: timeout.min(MAX_TIMEOUT),
            progress,
            client: OnceLock::new(),
            health: Mutex::default(),
        }
    }

    pub fn with_progress(&self, progress: Progress) -> Self {
        Self::new(self.list.clone(), Some(self.timeout), progress)
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn has(&self, protocol: Protocol) -> bool {
        self.list.iter().any(|server| server.protocol == protocol)
    }

    fn health(&self) -> MutexGuard<'_, BTreeMap<String, ServerHealth>> {
        self.health.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `parts` are safe names, and make the file's path in the cache. Only a file that `accept`
    /// takes is kept there.
    pub fn fetch<T>(
        &self,
        protocol: Protocol,
        parts: &[&str],
        accept: &impl Fn(&Path) -> Option<T>,
    ) -> Option<T> {
        self.list
            .iter()
            .filter(|server| server.protocol == protocol)
            .find_map(|server| {
                let cached = server.cache.join(parts.iter().collect::<PathBuf>());
                accept(&cached).or_else(|| self.ask(server, parts, &cached, accept))
            })
    }

    fn ask<T>(
        &self,
        server: &Server,
        parts: &[&str],
        cached: &Path,
        accept: &impl Fn(&Path) -> Option<T>,
    ) -> Option<T> {
        if self
            .health()
            .get(&server.url)
            .is_some_and(ServerHealth::is_given_up)
        {
            return None;
        }
        let client = self
            .client
            .get_or_init(|| Client::new(self.timeout, self.progress.clone()));
        let miss = Miss::of(&server.url, parts);
        let saved = match miss.recent_answer() {
            Some(answer) => Err(FetchError::NotFound(answer)),
            None => save(client, server, parts, cached, |path| accept(path).is_some()).inspect_err(
                |fetch_error| {
                    if let FetchError::NotFound(answer) = fetch_error {
                        miss.note(answer);
                    }
                },
            ),
        };
        let is_saved = saved.is_ok();
        self.health()
            .entry(server.url.clone())
            .or_default()
            .note(saved);
        is_saved.then(|| accept(cached))?
    }

    /// A clause on each server that failed. Lacking a file is no fault if another source had it.
    pub fn complaints(&self, are_symbols_missing: bool) -> Vec<Message> {
        let complaint = |(url, health): (&String, &ServerHealth)| {
            let clause = match health.worst.as_ref()? {
                FetchError::NotFound(answer) => are_symbols_missing
                    .then(|| format!("does not have the file: it answered {answer}").into())?,
                FetchError::BadFile(text) if health.is_given_up() => {
                    format!("{text}, and was given up after {MAX_FAILURES} failures").into()
                }
                FetchError::Stalled(time) => {
                    let stalled =
                        format!("stalled for {} s and was given up (", time.as_secs_f64());
                    Message::from(stalled) + Setting::SymbolTimeout + " allows longer)"
                }
                FetchError::BadFile(text) | FetchError::Broken(text) => text.into(),
            };
            Some(Message::from(public_part(url)) + " " + clause)
        };
        self.health().iter().filter_map(complaint).collect()
    }
}

/// Warnings end up in reports that get shared, so a password or token in a URL stays out.
fn public_part(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let rest = rest.split('?').next().unwrap_or_default();
    format!("{scheme}://{}", rest.rsplit('@').next().unwrap_or_default())
}

fn save(
    client: &Client,
    server: &Server,
    parts: &[&str],
    cached: &Path,
    is_right: impl Fn(&Path) -> bool,
) -> Result<(), FetchError> {
    fs::create_dir_all(&server.cache)?;
    let mut file = UnfinishedFile::new_in(&server.cache)?;
    let limits = RequestLimits::of(server.protocol)?;
    let mut answer = Ok(());
    for parts in spellings(server.protocol, parts) {
        answer = client.get(&server.url, &parts, &limits, &mut file.file);
        if !matches!(answer, Err(FetchError::NotFound(_))) {
            break;
        }
    }
    answer?;
    keep(file, cached, is_right)
}

/// The paths under which a server may have a file, the likeliest first.
fn spellings(protocol: Protocol, parts: &[&str]) -> Vec<Vec<String>> {
    let plain: Vec<_> = parts.iter().map(|&part| part.to_owned()).collect();
    let (Protocol::SymbolStore, &[name, key, _]) = (protocol, parts) else {
        return vec![[&["buildid".to_owned()], &plain[..]].concat()];
    };
    let packed = vec![name.to_owned(), key.to_owned(), packed_name(name)];
    // Servers that follow .NET's conventions have everything in lower case.
    let lower: Vec<_> = plain.iter().map(|part| part.to_lowercase()).collect();
    let lower = Some(lower).filter(|lower| *lower != plain);
    [plain, packed].into_iter().chain(lower).collect()
}

/// A store may hold `a.pdb` in a cabinet, as `a.pd_`.
pub(super) fn packed_name(name: &str) -> String {
    format!(
        "{}_",
        &name[..name.floor_char_boundary(name.len().saturating_sub(1))]
    )
}

/// Takes a file out of a cabinet on this machine, unless an earlier run has.
pub(super) fn unpack_to_cache<T>(
    cabinet: &Path,
    parts: &[&str],
    accept: &impl Fn(&Path) -> Option<T>,
) -> Option<T> {
    let cabinet = open_regular(cabinet)?;
    let cache = default_cache(Protocol::SymbolStore);
    let cached = cache.join(parts.iter().collect::<PathBuf>());
    accept(&cached).or_else(|| {
        fs::create_dir_all(&cache).ok()?;
        let mut file = UnfinishedFile::new_in(&cache).ok()?;
        http::unpack(cabinet, &mut file.file).ok()?;
        keep(file, &cached, |path| accept(path).is_some()).ok()?;
        accept(&cached)
    })
}

fn keep(
    file: UnfinishedFile,
    cached: &Path,
    is_right: impl Fn(&Path) -> bool,
) -> Result<(), FetchError> {
    if !is_right(&file.path()) {
        return Err(FetchError::BadFile(
            "sent a file that is damaged or from another build".into(),
        ));
    }
    fs::create_dir_all(cached.parent().unwrap_or(cached))?;
    Ok(file.finish(cached)?)
}
