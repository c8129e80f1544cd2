//! The figures about a trace's wakeups, as plain data.

use std::collections::BTreeMap;

use super::state::Query;
use crate::messages::{Error, ErrorKind, Result};

use crate::wakeups::{
    self, Chain, IdleExits, OriginChanges, Origins, ProcessList, Summary, SymbolNeeds, WaitReport,
    Weight,
};

impl Query {
    /// The findings, totals and threads, and the change from any base.
    pub fn summary(&mut self) -> Result<Summary> {
        self.prepare_findings(SymbolNeeds::Findings)?;
        self.prepared_summary()
    }

    /// [`Self::summary`] without looking up any function, which is faster. Its findings name
    /// addresses.
    pub(crate) fn summary_without_symbols(&mut self) -> Result<Summary> {
        self.warn_of_misfits(true);
        self.prepare(SymbolNeeds::Nothing)?;
        self.prepared_summary()
    }

    /// Where wakeups start, and the chains of threads that each origin sets off.
    pub fn origins(&mut self) -> Result<Origins> {
        self.prepare(SymbolNeeds::Interrupts)?;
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
        self.prepare(SymbolNeeds::Interrupts)?;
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

    /// The machine's processes, or those that the options name. The trace need not have wakeups.
    pub fn processes(&mut self) -> Result<ProcessList> {
        self.of_machine(Self::processes_of_subject)
    }

    pub(super) fn processes_of_subject(&mut self) -> Result<ProcessList> {
        let (scope, _) = self.scopes()?;
        Ok(ProcessList {
            processes: wakeups::processes(scope),
            warnings: self.spelled_warnings(),
        })
    }

    /// Why the CPUs left idle, and how they spent their time there. It is about the whole machine,
    /// unless the options name processes.
    pub fn idle_exits(&mut self) -> Result<IdleExits> {
        self.of_machine(Self::exits_of_subject)
    }

    /// The exits of the whole machine, in which the subject's strangers are "another program".
    #[cfg(all(feature = "cli", target_os = "linux"))]
    pub(crate) fn exits_around_subject(&mut self) -> Result<IdleExits> {
        self.prepare(SymbolNeeds::Exits)?;
        Ok(wakeups::idle_exits_of_machine(self.scopes()?.0))
    }

    pub(super) fn exits_of_subject(&mut self) -> Result<IdleExits> {
        self.prepare(SymbolNeeds::Exits)?;
        let (scope, base) = self.scopes()?;
        Ok(IdleExits {
            warnings: self.spelled_warnings(),
            ..wakeups::idle_exits(scope, base)
        })
    }

    /// Each thread's time in each state, and the longest waits.
    pub fn waits(&mut self) -> Result<WaitReport> {
        self.prepare(SymbolNeeds::Waits)?;
        let (scope, base) = self.scopes()?;
        Ok(WaitReport {
            warnings: self.spelled_warnings(),
            ..wakeups::wait_report(scope, base)
        })
    }

    /// What the chosen threads take from the machine, and what they took in any base.
    #[cfg(feature = "cli")]
    pub(crate) fn footprints(
        &mut self,
    ) -> Result<(wakeups::Footprint, Option<wakeups::Footprint>)> {
        self.warn_of_misfits(true);
        self.prepare(SymbolNeeds::Nothing)?;
        let (scope, base) = self.scopes()?;
        Ok((wakeups::footprint(scope), base.map(wakeups::footprint)))
    }

    /// By tid, the code that a finding would name for each of so many threads that woke most often.
    pub(crate) fn code_by_thread(&mut self, most_threads: usize) -> Result<BTreeMap<u32, String>> {
        self.prepare(SymbolNeeds::Stacks(Weight::Wakeups))?;
        Ok(wakeups::code_by_thread(self.scopes()?.0, most_threads))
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
