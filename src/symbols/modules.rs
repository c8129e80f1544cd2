//! Keeps the modules that have been opened, and works through several at once.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::thread;

use super::finder::Finder;
use super::frame::Resolved;
use super::guard::guarded;
use super::identity::Identity;
use super::module::Module;

/// Each thread may hold a large debug file unpacked.
const MAX_THREADS: usize = 4;

#[derive(Default)]
pub(super) struct Modules(BTreeMap<Identity, Module>);

struct Job<'a> {
    identity: &'a Identity,
    offsets: &'a [u64],
    module: Option<Module>,
    answers: Vec<Resolved>,
}

impl Job<'_> {
    fn run(&mut self, finder: &Finder) {
        let resolve = || {
            self.module
                .get_or_insert_with(|| Module::open(self.identity, finder))
                .resolve(self.offsets)
        };
        match guarded(resolve) {
            Some(answers) => self.answers = answers,
            None => {
                finder.note_refusal(self.identity, || "a symbol file is damaged".to_owned());
                self.module = Some(Module::default());
            }
        }
    }
}

impl Modules {
    /// For each question, an answer for each offset. A module with no offsets is not opened.
    pub fn resolve(
        &mut self,
        finder: &Finder,
        questions: &[(&Identity, Vec<u64>)],
    ) -> Vec<Vec<Resolved>> {
        let mut jobs: Vec<_> = questions
            .iter()
            .map(|(identity, offsets)| Job {
                identity,
                offsets,
                module: self.0.remove(identity),
                answers: Vec::new(),
            })
            .collect();
        let busy_jobs = jobs.iter().filter(|job| !job.offsets.is_empty()).count();
        let queue = Mutex::new(jobs.iter_mut().filter(|job| !job.offsets.is_empty()));
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let work = || std::iter::from_fn(next).for_each(|job| job.run(finder));
        thread::scope(|scope| {
            for _ in 1..thread::available_parallelism()
                .map_or(1, usize::from)
                .min(MAX_THREADS)
                .min(busy_jobs)
            {
                scope.spawn(work);
            }
            work();
        });
        let finish = |mut job: Job<'_>| {
            self.0
                .extend(job.module.map(|module| (job.identity.clone(), module)));
            job.answers.resize(job.offsets.len(), Resolved::default());
            job.answers
        };
        jobs.into_iter().map(finish).collect()
    }
}
