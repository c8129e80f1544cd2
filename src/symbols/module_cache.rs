//! Keeps the modules that have been opened, and works through several at once.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use rayon::prelude::*;

use super::frame::Resolved;
use super::locate::finder::Finder;
use super::locate::identity::Identity;
use super::module::Module;
use crate::util::panics;

const MAX_DOWNLOADS: usize = 16;

/// Offsets to look up in one module.
pub(super) struct LookupRequest<'a> {
    pub identity: &'a Identity,
    pub offsets: Vec<u64>,
}

/// Each module has a lock of its own, so that no thread holds one while it waits for rayon.
#[derive(Default)]
pub(super) struct ModuleCache(Mutex<HashMap<Identity, Arc<Mutex<Option<Module>>>>>);

impl ModuleCache {
    /// The answers to each question.
    pub fn resolve_all(
        &self,
        finder: &Finder,
        requests: &[LookupRequest<'_>],
    ) -> Vec<Vec<Resolved>> {
        let resolve =
            |request: &LookupRequest<'_>| self.resolve(finder, request.identity, &request.offsets);
        let resolve_all = || requests.par_iter().with_max_len(1).map(resolve).collect();
        // Waiting for a server takes no CPU, so that gets more threads than there are cores.
        let threads = requests.len().min(MAX_DOWNLOADS);
        let pool =
            (threads > rayon::current_num_threads() && !finder.servers.is_empty()).then(|| {
                rayon::ThreadPoolBuilder::new()
                    .num_threads(threads)
                    .build()
                    .ok()
            });
        match pool.flatten() {
            Some(pool) => pool.install(resolve_all),
            None => resolve_all(),
        }
    }

    /// An answer for each offset. With no offsets, the module is not opened.
    pub fn resolve(&self, finder: &Finder, identity: &Identity, offsets: &[u64]) -> Vec<Resolved> {
        if offsets.is_empty() {
            return Vec::new();
        }
        let slot = self.slot(identity);
        let mut module = slot.lock().unwrap_or_else(PoisonError::into_inner);
        let open = || Module::open(identity, finder);
        panics::catch(|| module.get_or_insert_with(open).resolve(offsets, finder)).unwrap_or_else(
            || {
                finder.note_refusal(identity, || "a symbol file is damaged".to_owned());
                *module = Some(Module::default());
                vec![Resolved::default(); offsets.len()]
            },
        )
    }

    fn slot(&self, identity: &Identity) -> Arc<Mutex<Option<Module>>> {
        let mut modules = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(modules.entry(identity.clone()).or_default())
    }
}
