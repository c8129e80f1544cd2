//! Asks the named servers for files, keeps what they send, and remembers how they failed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::download::Client;
use super::search_path::{Protocol, Server};
use super::trouble::Trouble;
use crate::progress::Progress;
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
            std::env::var("DEBUGINFOD_TIMEOUT")
                .ok()?
                .parse()
                .ok()
                .filter(|&seconds| seconds > 0)
        };
        let timeout = timeout
            .or_else(|| inherited().map(Duration::from_secs))
            .unwrap_or(DEFAULT_TIMEOUT);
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
        match save(client, server, parts, cached, is_right) {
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
                    are_symbols_missing.then(|| "answered 404 Not Found".into())?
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
    let mut file = tempfile::NamedTempFile::new_in(&server.cache)?;
    let mut get = |parts: &[&str]| client.get(&server.url, parts, file.as_file_mut());
    match (server.protocol, parts) {
        (Protocol::SymbolStore, &[name, key, _]) => match get(parts) {
            // A store may hold `a.pdb` packed, as `a.pd_`.
            Err(Trouble::NotFound) => get(&[
                name,
                key,
                &format!("{}_", &name[..name.floor_char_boundary(name.len() - 1)]),
            ])?,
            result => result?,
        },
        _ => get(&[&["buildid"], parts].concat())?,
    }
    if !is_right(file.path()) {
        return Err(Trouble::BadFile(
            "sent a file that is damaged or from another build".into(),
        ));
    }
    fs::create_dir_all(cached.parent().unwrap_or(&server.cache))?;
    file.persist(cached).map_err(|failed| failed.error)?;
    Ok(())
}
