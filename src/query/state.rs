//! A query: an input, its options, and what has been looked up and warned of so far.

use super::options::QueryOptions;
use crate::input::{Contents, Input};
use crate::messages::{
    Error, ErrorKind, Message, Result, Setting, Term, Warning, WarningKind, Warnings,
};
use crate::trace::Os;
use crate::wakeups::SkippedStartUp;
use crate::wakeups::{
    self, CountOptions, Scope, Subject, SymbolNeeds, TraceOptions, Unmatched, Weight,
};

/// An [`Input`] under one set of options, which gives views, figures and reports.
///
/// It looks up function names as they are needed, and gathers warnings, so its methods take
/// `&mut self`. It shares the input's tables: make one for each thread or set of options.
///
/// The methods about wakeups fail if an input is a profile, or a trace that cannot show wakeups.
#[derive(Debug)]
pub struct Query {
    pub(super) input: Input,
    pub(super) options: QueryOptions,
    /// That of the input's traces.
    pub(super) scope: Option<Scope>,
    pub(super) base_scope: Option<Scope>,
    pub(super) warnings: Warnings,
}

impl Input {
    /// Applies a set of options. No file is read again, whatever they are.
    ///
    /// # Errors
    ///
    /// If the window misses the trace, or a process or thread filter matches nothing in it.
    pub fn query(&self, options: &QueryOptions) -> Result<Query> {
        let mut query = Query::new(self, options)?;
        query.check_selection()?;
        Ok(query)
    }
}

fn scope_of(
    contents: &Contents,
    subject: &Subject,
    options: &TraceOptions,
) -> Result<Option<Scope>> {
    let Some(traces) = &contents.traces else {
        return Ok(None);
    };
    let trace = &traces.trace;
    // Text with neither pids nor stacks does not say which threads belong together.
    if !options.processes.is_empty()
        && trace.systems().all(|os| os == Os::Linux)
        && trace.tasks.processes.is_empty()
    {
        let message = Message::from("the text does not say which process a thread is in; use ")
            + Setting::Threads
            + ", or print it with `perf script -F +pid,+ip,+sym,+dso`";
        return Err(Error::new(ErrorKind::MissingData, message).about(contents.title()));
    }
    let sums = traces
        .sums(CountOptions::new(options, false))
        .map_err(|error| error.about(contents.title()))?;
    Ok(Some(Scope::new(trace, sums, subject.clone(), options)))
}

impl Query {
    /// A filter or a window that leaves nothing is no error here.
    pub(super) fn new(input: &Input, options: &QueryOptions) -> Result<Self> {
        options.trace.check()?;
        let mut options = options.clone();
        input.symbolizer().share_source_paths(&mut options.profile);
        let mut warnings = Warnings::default();
        warnings.extend(input.warnings());
        let traces = input
            .all_contents()
            .filter_map(|contents| contents.traces.as_ref());
        let subject = Subject::of(traces.map(|traces| &*traces.trace), &options.trace);
        Ok(Self {
            scope: scope_of(&input.contents, &subject, &options.trace)?,
            base_scope: match &input.base {
                Some((base, _)) => scope_of(base, &subject, &options.trace)?,
                None => None,
            },
            input: input.clone(),
            options,
            warnings,
        })
    }

    /// What limits the trust in the answers so far, such as lost events or missing symbols.
    pub fn warnings(&self) -> &[Warning] {
        self.warnings.as_slice()
    }

    /// [`Self::warnings`] as text, in the options' wording.
    pub fn spelled_warnings(&self) -> Vec<String> {
        let spell = |warning: &Warning| self.options.wording.spell(&warning.message);
        self.warnings().iter().map(spell).collect()
    }

    /// The start-up of a recorded command that is left out, of the input or else of its base.
    pub fn start_up(&self) -> Option<SkippedStartUp> {
        self.scope
            .iter()
            .chain(&self.base_scope)
            .find_map(Scope::start_up)
    }

    /// The sentence about that, in the options' wording.
    pub(crate) fn start_up_note(&self) -> Option<String> {
        Some(self.options.wording.spell(&self.start_up()?.note()))
    }

    fn check_selection(&mut self) -> Result<()> {
        let scopes = self
            .input
            .all_contents()
            .zip([&self.scope, &self.base_scope]);
        let scopes: Vec<_> = scopes
            .filter_map(|(contents, scope)| Some((contents.title(), scope.as_ref()?)))
            .collect();
        for (title, scope) in &scopes {
            if let Some(cause) = wakeups::missed_window(scope) {
                return Err(Error::new(ErrorKind::InvalidOption, cause).about(title));
            }
        }
        // A thread that only one side of a comparison has is a change, not a mistake.
        let is_in_none = |filter: &&Unmatched| {
            scopes
                .iter()
                .all(|(_, scope)| scope.selection.unmatched.contains(filter))
        };
        let mut unmatched = self
            .scope
            .iter()
            .flat_map(|scope| &scope.selection.unmatched);
        if let Some(filter) = unmatched.find(is_in_none) {
            let mut message = Message::from(format!("it has no {filter}; "))
                + Term::Report("processes")
                + " and "
                + Term::Report("summary")
                + " list the names";
            if self.is_of_followed() {
                message = message
                    + ", and "
                    + Setting::AllProcesses
                    + " looks beyond the programs that were followed";
            }
            return Err(Error::new(ErrorKind::NoMatch, message).about(self.input.contents.title()));
        }
        for (title, scope) in &scopes {
            if let Some(filter) = scope.selection.unmatched.first() {
                let text = format!("{title} has no {filter}, which counts as 0.");
                self.warnings.add(WarningKind::NoMatch, text);
            }
        }
        Ok(())
    }

    /// Whether the subject is the programs that a recorder followed.
    pub(super) fn is_of_followed(&self) -> bool {
        let subject = self.scope.as_ref().map(|scope| &scope.selection.subject);
        matches!(subject, Some(Subject::Followed(_)))
    }

    /// Answers for the whole machine, unless the options name processes.
    pub(super) fn of_machine<T>(&mut self, answer: fn(&mut Self) -> Result<T>) -> Result<T> {
        if !self.is_of_followed() {
            return answer(self);
        }
        let mut options = self.options.clone();
        options.trace.all_processes = true;
        let mut query = self.input.query(&options)?;
        query.warnings = std::mem::take(&mut self.warnings);
        let answer = answer(&mut query);
        self.warnings = query.warnings;
        answer
    }

    /// Whether the input or its base has a profile.
    pub(super) fn has_profile(&self) -> bool {
        self.input
            .all_contents()
            .any(|contents| contents.profile.is_some())
    }

    pub(super) fn weight(&self) -> Weight {
        let has_only_samples = self
            .scope
            .as_ref()
            .is_some_and(|scope| scope.sums.has_only_samples(&scope.trace));
        self.options
            .trace
            .weight
            .unwrap_or(if has_only_samples || self.names_a_sampled_event() {
                Weight::Cpu
            } else {
                Weight::Wakeups
            })
    }

    fn names_a_sampled_event(&self) -> bool {
        let (Some(scope), Some(name)) = (&self.scope, &self.options.profile.sample_index) else {
            return false;
        };
        scope.sums.has_cpu_samples()
            && wakeups::columns(scope, Weight::Cpu)
                .iter()
                .any(|column| column.name == *name)
    }

    /// The traces and their base, for the answers that a profile cannot give.
    pub(super) fn scopes(&self) -> Result<(&Scope, Option<&Scope>)> {
        let with_profile = self
            .input
            .all_contents()
            .find(|contents| contents.profile.is_some());
        if let (Some(scope), None) = (&self.scope, with_profile) {
            return Ok((scope, self.base_scope.as_ref()));
        }
        let cause = "this report needs a scheduler trace, and a profile has no wakeups; try ";
        let message = Message::from(cause) + Term::Report("top") + " or " + Term::Report("html");
        let title = with_profile.unwrap_or(&self.input.contents).title();
        Err(Error::new(ErrorKind::MissingData, message).about(title))
    }

    /// [`Self::prepare`] for findings or a wake graph. On a busy machine, those count all wakeups.
    pub(super) fn prepare_findings(&mut self, needs: SymbolNeeds) -> Result<()> {
        self.count_busy_wakeups_if_needed();
        self.prepare(needs)
    }

    /// Both sides of a comparison count alike.
    fn count_busy_wakeups_if_needed(&mut self) {
        let options = &self.options.trace;
        let mut scopes = self.scope.iter().chain(&self.base_scope);
        if options.all_wakeups || options.idle_only || !scopes.any(Scope::is_crowded_out) {
            return;
        }
        let options = TraceOptions {
            all_wakeups: true,
            ..options.clone()
        };
        for (contents, scope) in self
            .input
            .all_contents()
            .zip([&mut self.scope, &mut self.base_scope])
        {
            if let Some(scope) = scope
                .as_mut()
                .filter(|scope| scope.with_busy_wakeups.is_none())
            {
                // Events that were not kept cannot be counted again. A warning then says that idle wakeups mislead.
                let busy = scope_of(contents, &scope.selection.subject, &options)
                    .ok()
                    .flatten();
                scope.with_busy_wakeups = busy.map(Box::new);
            }
        }
    }

    /// Checks that the traces have what is needed, and looks up its symbols.
    pub(super) fn prepare(&mut self, needs: SymbolNeeds) -> Result<()> {
        let names_an_event = self.names_a_sampled_event();
        let scopes = [&mut self.scope, &mut self.base_scope];
        for (contents, scope) in self.input.all_contents().zip(scopes) {
            let Some(scope) = scope else { continue };
            let title = contents.title();
            let mut lacks = Warnings::default();
            let is_usable = match needs {
                SymbolNeeds::Stacks(Weight::Cpu) => {
                    wakeups::require_cpu_samples(scope, names_an_event, &mut lacks)
                }
                SymbolNeeds::Exits => wakeups::require_exits(scope, &mut lacks),
                SymbolNeeds::Waits | SymbolNeeds::Stacks(Weight::Blocked | Weight::Preempted) => {
                    wakeups::require_switches(scope, &mut lacks)
                }
                _ => wakeups::require_wakeups(scope, &mut lacks),
            };
            is_usable.map_err(|error| error.about(&title))?;
            for lack in lacks.into_vec() {
                self.warnings.push(if self.input.has_several() {
                    lack.about(&title)
                } else {
                    lack
                });
            }
            wakeups::symbolize(scope, needs, self.input.symbolizer(), &mut self.warnings);
        }
        Ok(())
    }
}
