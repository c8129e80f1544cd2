//! Inputs that are URLs: each is fetched and saved, and then read as a file.

mod address;
#[cfg(feature = "symbols")]
mod client;
#[cfg(not(feature = "symbols"))]
#[path = "no_client.rs"]
mod client;
mod options;
#[cfg(feature = "symbols")]
mod proxy;
mod saved;
#[cfg(feature = "https")]
mod tls;

use std::path::PathBuf;

use foldhash::HashMap;

use super::destination::replace_file;
use super::messages::note;
use crate::profile::Profile;
use crate::render::{Pprof, Renderer};
use crate::{Reader, Result};
pub(super) use address::ProfileUrl;
use client::ProfileClient;
pub(super) use options::FetchArgs;

/// So many are fetched at once.
const MAX_AT_ONCE: usize = 128;

/// An input that is a file by now.
pub(super) struct LocalInput {
    path: PathBuf,
    /// Where it came from.
    server: Option<(ProfileUrl, ProfileClient)>,
}

/// Fetches those of the inputs that are URLs, all at once.
pub(super) fn fetch_all(
    inputs: &[PathBuf],
    args: &FetchArgs,
    quiet: bool,
) -> Result<Vec<LocalInput>> {
    let mut all = Vec::new();
    for some in inputs.chunks(MAX_AT_ONCE) {
        let fetched: Result<Vec<_>> = std::thread::scope(|scope| {
            let start = |input| {
                Some(ProfileUrl::parse(input, args.seconds)?)
                    .map(|url| scope.spawn(move || fetch(url?, args, quiet)))
            };
            let running: Vec<_> = some.iter().map(|input| (input, start(input))).collect();
            let finish =
                |(input, running): (&PathBuf, Option<std::thread::ScopedJoinHandle<'_, _>>)| {
                    match running {
                        Some(running) => running
                            .join()
                            .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                        None => Ok(LocalInput {
                            path: input.clone(),
                            server: None,
                        }),
                    }
                };
            running.into_iter().map(finish).collect()
        });
        all.extend(fetched?);
    }
    Ok(all)
}

fn fetch(url: ProfileUrl, args: &FetchArgs, quiet: bool) -> Result<LocalInput> {
    let client = ProfileClient::new(&url, args)?;
    if !quiet {
        let wait = url
            .seconds
            .map(|seconds| format!(", which takes {seconds} s"))
            .unwrap_or_default();
        note(&format!("Fetching {url}{wait}"));
    }
    let path = saved::save(&url, &mut |file| client.get(&url, file))?;
    note(&format!("Saved profile in {}", path.display()));
    Ok(LocalInput {
        path,
        server: Some((url, client)),
    })
}

impl LocalInput {
    /// With `asks_server`, addresses that still have no names are looked up where they came from.
    pub fn read(&self, reader: Reader, asks_server: bool) -> Result<Reader> {
        let reader = reader.read_path(&self.path)?;
        match &self.server {
            Some((url, client)) if asks_server => {
                reader.edit_last_profile(|profile| self.named_by(profile, url, client))
            }
            _ => Ok(reader),
        }
    }

    /// The names are saved too, as the server will not have them for ever.
    fn named_by(
        &self,
        profile: Profile,
        url: &ProfileUrl,
        client: &ProfileClient,
    ) -> Result<Profile> {
        let bare = profile
            .locations()
            .filter(|location| location.lines().len() == 0 && location.address() != 0);
        let addresses: Vec<_> = bare
            .map(|location| format!("{:#x}", location.address()))
            .collect();
        if addresses.is_empty() {
            return Ok(profile);
        }
        let answer = match client.post(&url.of_symbols(), addresses.join("+")) {
            Ok(answer) => answer,
            Err(error) => {
                note(&format!("warning: {error}"));
                return Ok(profile);
            }
        };
        let names: HashMap<_, _> = answer.lines().filter_map(parse_symbol).collect();
        let profile = profile.with_names(|address| names.get(&address).copied());
        if !names.is_empty() {
            replace_file(&self.path, &mut |out| Pprof.render(&profile, out))?;
        }
        Ok(profile)
    }
}

/// `0x4a1b2c main.work`
fn parse_symbol(line: &str) -> Option<(u64, &str)> {
    let (address, name) = line.strip_prefix("0x")?.split_once(char::is_whitespace)?;
    Some((u64::from_str_radix(address, 16).ok()?, name.trim()))
}
