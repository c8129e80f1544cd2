//! What the screen shows of the last few seconds.

use foldhash::HashMap;

use crate::record::linux::History;
use crate::wakeups::{IdleExits, ProcessCost, ThreadSummary};
use crate::{Input, QueryOptions, Report, Result, Summary, TableFormat};

/// The code of so many threads is looked for.
const NAMED_THREADS: usize = 60;
/// A thread that wakes this often a second gets its row at once.
const MIN_NEW_RATE: f64 = 1.0;

/// What a row is of, from one refresh to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum RowId {
    Process(u32),
    Thread(u32),
}

#[derive(Clone, Debug)]
pub(super) struct WatchRow {
    pub id: RowId,
    pub name: String,
    pub rate: f64,
    pub period_ms: Option<f64>,
    pub cpu_ms_per_s: f64,
    pub code: String,
}

pub(super) struct Snapshot {
    pub summary: Summary,
    pub exits: IdleExits,
    pub processes: Vec<WatchRow>,
    pub threads: Vec<WatchRow>,
    input: Input,
    options: QueryOptions,
}

impl Snapshot {
    pub fn of(history: &History, slices: usize, mut options: QueryOptions) -> Result<Self> {
        let input = history.read(slices, &mut options.trace)?;
        let mut query = input.query(&options)?;
        let summary = query.summary()?;
        let code = query.code_by_thread(NAMED_THREADS)?;
        let code_of = |thread: &ThreadSummary| code.get(&thread.tid).cloned().unwrap_or_default();
        let of_thread = |thread: &ThreadSummary| {
            let name = thread.name.as_deref().unwrap_or("thread");
            let process = thread.process.as_deref().filter(|&process| process != name);
            WatchRow {
                id: RowId::Thread(thread.tid),
                name: with_note(name, thread.process_type.as_deref().or(process)),
                rate: thread.rate.unwrap_or(0.0),
                period_ms: thread.period_ms,
                cpu_ms_per_s: thread.cpu_ms_per_s.unwrap_or(0.0),
                code: code_of(thread),
            }
        };
        let of_process = |process: &ProcessCost| {
            let mut threads = summary
                .threads
                .iter()
                .filter(|thread| thread.pid == process.pid);
            let named = summary
                .findings
                .iter()
                .filter(|finding| finding.code.is_some());
            let heaviest = named
                .filter_map(|finding| threads.clone().find(|thread| thread.tid == finding.tid))
                .next()
                .or_else(|| threads.next());
            Some(WatchRow {
                id: RowId::Process(process.pid?),
                name: with_note(
                    process.process.as_deref().unwrap_or("process"),
                    process.process_type.as_deref(),
                ),
                rate: process.rate.unwrap_or(0.0),
                period_ms: heaviest.and_then(|thread| thread.period_ms),
                cpu_ms_per_s: process.cpu_ms_per_s.unwrap_or(0.0),
                code: heaviest.map(code_of).unwrap_or_default(),
            })
        };
        Ok(Self {
            exits: query.exits_around_subject()?,
            processes: summary.processes.iter().filter_map(of_process).collect(),
            threads: summary.threads.iter().map(of_thread).collect(),
            summary,
            input,
            options,
        })
    }

    /// Renews the counts, which is far less work than finding each row's period and code again.
    /// Returns `false`, and changes nothing, if a thread without a row has begun to matter.
    pub fn recount(&mut self, history: &History, slices: usize) -> Result<bool> {
        let mut options = self.options.clone();
        let input = history.read_for_counts(slices, &mut options.trace)?;
        let mut query = input.query(&options)?;
        let (now, _) = query.footprints()?;
        let seconds = now.duration_s;
        let mut sums: HashMap<RowId, (f64, f64)> = HashMap::default();
        for thread in &now.threads {
            let rate = thread.wakeups / seconds;
            let id = RowId::Thread(thread.tid.unwrap_or(0));
            if rate >= MIN_NEW_RATE && self.threads.iter().all(|row| row.id != id) {
                return Ok(false);
            }
            for id in [id].into_iter().chain(thread.pid.map(RowId::Process)) {
                let sum = sums.entry(id).or_default();
                *sum = (sum.0 + rate, sum.1 + thread.cpu_ms / seconds);
            }
        }
        for rows in [&mut self.processes, &mut self.threads] {
            for row in rows.iter_mut() {
                (row.rate, row.cpu_ms_per_s) = sums.get(&row.id).copied().unwrap_or_default();
            }
            rows.sort_by(|a, b| b.rate.total_cmp(&a.rate));
        }
        self.summary.rate = Some(now.wakeups.value / seconds);
        self.summary.duration_s = seconds;
        self.summary.lost_events = input.trace().map_or(0, |trace| trace.lost_events);
        self.exits = query.exits_around_subject()?;
        Ok(true)
    }

    /// The chains that lead to a row's wakeups, and its stacks.
    pub fn details(&self, id: RowId) -> Result<String> {
        let mut options = self.options.clone();
        options.trace.processes.clear();
        match id {
            RowId::Process(pid) => options.trace.processes.push(pid.to_string()),
            RowId::Thread(tid) => options.trace.threads.push(tid.to_string()),
        }
        let mut query = self.input.query(&options)?;
        let mut text = Vec::new();
        for report in [Report::Chains(TableFormat::Text), Report::CallTree] {
            query.render(&report, &mut text)?;
            text.push(b'\n');
        }
        Ok(String::from_utf8_lossy(&text).into_owned())
    }
}

fn with_note(name: &str, note: Option<&str>) -> String {
    note.map_or_else(|| name.to_owned(), |note| format!("{name} ({note})"))
}
