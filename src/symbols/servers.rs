//! Asks the named servers for files, keeps what they send, and remembers how they failed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tempfile::NamedTempFile;

use super::download;
use super::download::Client;
use super::search_path::{Protocol, Server};
use super::trouble::Trouble;
use crate::progress::Progress;
use crate::symbols::files::open_regular;
use crate::symbols::misses::Miss;
use crate::symbols::search_path::default_cache;
use crate::symbols::terms::Terms;
use crate::{Message, Setting};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Default)]
struct Contact {
    client: Option<Client>,
    /// The worst from each URL.
    troubles: BTreeMap<String, Trouble>,
}

pub(super) struct Servers {
    list: Vec<Server>,
    timeout: Duration,
    progress: Progress,
    /// Held for a whole download, so that a server that hangs is waited for once.
    state: Mutex<Contact>,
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
            state: Mutex::default(),
        }
    }

    pub fn with_progress(&self, progress: Progress) -> Self {
        Self::new(self.list.clone(), Some(self.timeout), progress)
    }

    fn state(&self) -> MutexGuard<'_, Contact> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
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
        let Contact { client, troubles } = &mut *self.state();
        if let Some(Trouble::Broken(_) | Trouble::Stalled(_)) = troubles.get(&server.url) {
            return None;
        }
        let client = client.get_or_insert_with(|| Client::new(self.timeout, self.progress.clone()));
        let is_right = |path: &Path| accept(path).is_some();
        let miss = Miss::of(&server.url, parts);
        let saved = match miss.is_recent() {
            true => Err(Trouble::NotFound),
            false => save(client, server, parts, cached, is_right).inspect_err(|trouble| {
                if *trouble == Trouble::NotFound {
                    miss.note()
                }
            }),
        };
        match saved {
            Ok(()) => return accept(cached),
            Err(Trouble::NotFound) => drop(
                troubles
                    .entry(server.url.clone())
                    .or_insert(Trouble::NotFound),
            ),
            Err(trouble) => drop(troubles.insert(server.url.clone(), trouble)),
        }
        None
    }

    /// A clause on each server that failed. Lacking a file is no fault if another source had it.
    pub fn complaints(&self, are_symbols_missing: bool) -> Vec<Message> {
        let complaint = |(url, trouble): (&String, &Trouble)| {
            let clause = match trouble {
                Trouble::NotFound => {
                    are_symbols_missing.then(|| "does not have the file (404 or 403)".into())?
                }
                Trouble::Stalled(time) => {
                    let stalled =
                        format!("stalled for {} s and was given up (", time.as_secs_f64());
                    Message::from(stalled) + Setting::SymbolTimeout + " allows longer)"
                }
                Trouble::BadFile(text) | Trouble::Broken(text) => text.into(),
            };
            Some(Message::from(public_part(url)) + " " + clause)
        };
        self.state().troubles.iter().filter_map(complaint).collect()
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
) -> Result<(), Trouble> {
    fs::create_dir_all(&server.cache)?;
    let mut file = NamedTempFile::new_in(&server.cache)?;
    let terms = Terms::of(server.protocol)?;
    let mut answers = spellings(server.protocol, parts)
        .into_iter()
        .map(|parts| client.get(&server.url, &parts, &terms, file.as_file_mut()));
    answers
        .find(|answer| *answer != Err(Trouble::NotFound))
        .unwrap_or(Err(Trouble::NotFound))?;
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
        let mut file = NamedTempFile::new_in(&cache).ok()?;
        download::unpack(cabinet, file.as_file_mut()).ok()?;
        keep(file, &cached, |path| accept(path).is_some()).ok()?;
        accept(&cached)
    })
}

fn keep(
    file: NamedTempFile,
    cached: &Path,
    is_right: impl Fn(&Path) -> bool,
) -> Result<(), Trouble> {
    if !is_right(file.path()) {
        return Err(Trouble::BadFile(
            "sent a file that is damaged or from another build".into(),
        ));
    }
    fs::create_dir_all(cached.parent().unwrap_or(cached))?;
    file.persist(cached).map_err(|failed| failed.error)?;
    Ok(())
}
