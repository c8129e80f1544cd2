//! Asks the named servers for files, keeps what they send, and remembers how they failed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::scratch::UnfinishedFile;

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

/// A server that fails so often in a row is not asked again.
const MOST_FAILURES: u32 = 3;

/// How a server has behaved.
#[derive(Default)]
struct Conduct {
    worst: Option<Trouble>,
    failures_in_a_row: u32,
}

impl Conduct {
    fn is_given_up(&self) -> bool {
        self.failures_in_a_row >= MOST_FAILURES
            || matches!(self.worst, Some(Trouble::Broken(_) | Trouble::Stalled(_)))
    }

    fn note(&mut self, outcome: Result<(), Trouble>) {
        match outcome {
            _ if self.is_given_up() => {}
            Ok(()) => self.failures_in_a_row = 0,
            Err(missing @ Trouble::NotFound(_)) => {
                self.failures_in_a_row = 0;
                self.worst.get_or_insert(missing);
            }
            Err(trouble) => {
                self.failures_in_a_row += 1;
                self.worst = Some(trouble);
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
    conduct: Mutex<BTreeMap<String, Conduct>>,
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
            conduct: Mutex::default(),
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

    fn conduct(&self) -> MutexGuard<'_, BTreeMap<String, Conduct>> {
        self.conduct.lock().unwrap_or_else(PoisonError::into_inner)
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
            .conduct()
            .get(&server.url)
            .is_some_and(Conduct::is_given_up)
        {
            return None;
        }
        let client = self
            .client
            .get_or_init(|| Client::new(self.timeout, self.progress.clone()));
        let miss = Miss::of(&server.url, parts);
        let saved = match miss.recent_answer() {
            Some(answer) => Err(Trouble::NotFound(answer)),
            None => save(client, server, parts, cached, |path| accept(path).is_some()).inspect_err(
                |trouble| {
                    if let Trouble::NotFound(answer) = trouble {
                        miss.note(answer);
                    }
                },
            ),
        };
        let is_saved = saved.is_ok();
        self.conduct()
            .entry(server.url.clone())
            .or_default()
            .note(saved);
        is_saved.then(|| accept(cached))?
    }

    /// A clause on each server that failed. Lacking a file is no fault if another source had it.
    pub fn complaints(&self, are_symbols_missing: bool) -> Vec<Message> {
        let complaint = |(url, conduct): (&String, &Conduct)| {
            let clause = match conduct.worst.as_ref()? {
                Trouble::NotFound(answer) => are_symbols_missing
                    .then(|| format!("does not have the file: it answered {answer}").into())?,
                Trouble::BadFile(text) if conduct.is_given_up() => {
                    format!("{text}, and was given up after {MOST_FAILURES} failures").into()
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
        self.conduct().iter().filter_map(complaint).collect()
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
    let mut file = UnfinishedFile::new_in(&server.cache)?;
    let terms = Terms::of(server.protocol)?;
    let mut answer = Ok(());
    for parts in spellings(server.protocol, parts) {
        answer = client.get(&server.url, &parts, &terms, &mut file.file);
        if !matches!(answer, Err(Trouble::NotFound(_))) {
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
        download::unpack(cabinet, &mut file.file).ok()?;
        keep(file, &cached, |path| accept(path).is_some()).ok()?;
        accept(&cached)
    })
}

fn keep(
    file: UnfinishedFile,
    cached: &Path,
    is_right: impl Fn(&Path) -> bool,
) -> Result<(), Trouble> {
    if !is_right(&file.path()) {
        return Err(Trouble::BadFile(
            "sent a file that is damaged or from another build".into(),
        ));
    }
    fs::create_dir_all(cached.parent().unwrap_or(cached))?;
    Ok(file.finish(cached)?)
}
