//! The figures about a trace's wakeups, as plain data.

use std::collections::BTreeMap;

use super::state::Query;
use crate::messages::{Error, ErrorKind, Result};
use crate::timings;
use crate::wakeups::{
    self, Chain, Footprint, IdleExits, Needs, OriginChanges, Origins, ProcessList, Summary,
    ThreadGraph, WaitReport, Weight,
};

impl Query {
    /// The findings, totals and threads, and the change from any base.
    pub fn summary(&mut self) -> Result<Summary> {
        self.prepare(Needs::Findings)?;
        self.prepared_summary()
    }

    /// The same without looking up any function, which is faster. Its findings name addresses.
    pub fn summary_without_symbols(&mut self) -> Result<Summary> {
        self.warn_of_misfits(true);
        self.prepare(Needs::Nothing)?;
        self.prepared_summary()
    }

    /// Where wakeups start, and the chains of threads that each origin sets off.
    pub fn origins(&mut self) -> Result<Origins> {
        self.prepare(Needs::Interrupts)?;
        let (scope, _) = self.scopes()?;
        Ok(Origins {
            origins: wakeups::origins(scope),
            warnings: self.spelled_warnings(),
        })
    }

    /// The chains of every origin, the heaviest origin's first.
    pub fn chains(&mut self) -> Result<Vec<Chain>> {
        let origins = self.origins()?.origins;
        Ok(origins
            .into_iter()
            .flat_map(|origin| origin.chains)
            .collect())
    }

    /// How the origins have changed from the base. It fails without one.
    pub fn origin_changes(&mut self) -> Result<OriginChanges> {
        self.prepare(Needs::Interrupts)?;
        let (scope, Some(base)) = self.scopes()? else {
            return Err(Error::new(
                ErrorKind::MissingData,
                "there is no base to compare with",
            ));
        };
        Ok(OriginChanges {
            changes: wakeups::origin_changes(scope, base),
            warnings: self.spelled_warnings(),
        })
    }

    /// The processes that pass the filters. The trace need not have wakeups.
    pub fn processes(&mut self) -> Result<ProcessList> {
        let (scope, _) = self.scopes()?;
        Ok(ProcessList {
            processes: wakeups::processes(scope),
            warnings: self.spelled_warnings(),
        })
    }

    /// Why the CPUs left idle, and how they spent their time there.
    pub fn idle_exits(&mut self) -> Result<IdleExits> {
        self.prepare(Needs::Exits)?;
        let (scope, base) = self.scopes()?;
        Ok(IdleExits {
            warnings: self.spelled_warnings(),
            ..wakeups::idle_exits(scope, base)
        })
    }

    /// Each thread's time in each state, and the longest waits.
    pub fn waits(&mut self) -> Result<WaitReport> {
        self.prepare(Needs::Waits)?;
        let (scope, base) = self.scopes()?;
        Ok(WaitReport {
            warnings: self.spelled_warnings(),
            ..wakeups::wait_report(scope, base)
        })
    }

    /// What the chosen threads take from the machine, and what they took in any base.
    pub fn footprints(&mut self) -> Result<(Footprint, Option<Footprint>)> {
        self.warn_of_misfits(true);
        self.prepare(Needs::Nothing)?;
        let (scope, base) = self.scopes()?;
        Ok((wakeups::footprint(scope), base.map(wakeups::footprint)))
    }

    /// By tid, the code that a finding would name for each of so many threads that woke most often.
    pub fn code_by_thread(&mut self, most_threads: usize) -> Result<BTreeMap<u32, String>> {
        self.prepare(Needs::Stacks(Weight::Wakeups))?;
        Ok(wakeups::code_by_thread(self.scopes()?.0, most_threads))
    }

    /// Who wakes whom among threads.
    pub fn thread_graph(&mut self) -> Result<ThreadGraph> {
        self.prepare(Needs::Interrupts)?;
        let _phase = timings::phase("graph");
        let (scope, base) = self.scopes()?;
        Ok(wakeups::thread_graph(scope, base, self.options.trace.ids))
    }

    pub(super) fn prepared_summary(&self) -> Result<Summary> {
        let (scope, base) = self.scopes()?;
        Ok(Summary {
            warnings: self.spelled_warnings(),
            diff: base.map(|base| wakeups::diff(scope, base)),
            ..wakeups::summary(scope)
        })
    }
}
