//! The first pass over a Perfetto trace: takes in all that is no event, and notes where events are.

use foldhash::HashMap;
use prost::Message;

use super::bundle::BundleOutline;
use super::clocks::{self, BOOT_CLOCK, Clocks};
use super::interned::{InternedTables, SequenceContext};
use super::packets::{PacketFields, PacketPlace};
use super::proto::{
    ClockSnapshot, Defaults, Interned, ModuleSymbols, ProcessTree, StackSample, SymbolLine,
    TracerTotals,
};
use crate::messages::{Warning, WarningKind};
use crate::order::SharedSort;
use crate::trace::linux::{ListedProcess, Tracer};

/// Packets that follow one another are read together, up to this size and this span of time.
const RUN_BYTES: u64 = 64 << 10;
const RUN_NS: u64 = 1_000_000_000;

/// Packets with events that follow one another in one sequence.
pub(super) struct PacketRun {
    pub place: PacketPlace,
    /// Its place in [`PacketIndex::contexts`].
    pub context: usize,
    /// The time of its earliest event: on its own clock at first, and in the end on the boot clock.
    pub first_ns: u64,
    pub to_boot_clock_ns: i64,
    pub follows_loss: bool,
    clock: u32,
}

#[derive(Default)]
pub(super) struct PacketIndex {
    /// By time.
    pub runs: Vec<PacketRun>,
    pub contexts: Vec<SequenceContext>,
    /// The first is empty, for the sequences that intern nothing.
    pub interned: Vec<InternedTables>,
    /// By the path of a module and an address in it.
    pub symbols: HashMap<(Vec<u8>, u64), Vec<SymbolLine>>,
    pub has_samples: bool,
    unreadable: u64,
    lost_samples: u64,
    has_other_machines: bool,
}

impl PacketIndex {
    pub fn has_several_instances(&self) -> bool {
        let instance = |run: &PacketRun| self.contexts[run.context].instance;
        self.runs
            .array_windows()
            .any(|[run, next]| instance(run) != instance(next))
    }

    /// `unreadable` is how many more packets have turned out to be damaged.
    pub fn warnings(&self, unreadable: u64) -> Vec<Warning> {
        let mut warnings = Vec::new();
        if let count @ 1.. = self.unreadable + unreadable {
            let text = format!("Damaged packets of the Perfetto trace were skipped: {count}.");
            warnings.push(Warning::new(WarningKind::Damaged, text));
        }
        if self.lost_samples > 0 {
            let text = format!(
                "Perfetto's sampler lost {} stack samples.",
                self.lost_samples
            );
            warnings.push(Warning::new(WarningKind::MissingData, text));
        }
        if self.has_other_machines {
            let text = "The trace has events of several machines. Only the first was analysed.";
            warnings.push(Warning::new(WarningKind::Skipped, text));
        }
        warnings
    }
}

#[derive(Default)]
struct SequenceState {
    /// `None` until a packet needs one, so that the many sequences of other data take no memory.
    context: Option<usize>,
    has_bundles: bool,
    has_lost_bundles: bool,
}

pub(super) struct Indexer<'a, 'b> {
    tracer: &'a mut Tracer<'b>,
    index: PacketIndex,
    sequences: HashMap<(u32, u32), SequenceState>,
    clocks: Clocks,
    machine: Option<u32>,
    /// The events that the kernel had lost when the trace began.
    lost_before: u64,
}

impl<'a, 'b> Indexer<'a, 'b> {
    pub fn new(tracer: &'a mut Tracer<'b>) -> Self {
        Self {
            tracer,
            index: PacketIndex {
                interned: vec![InternedTables::default()],
                ..PacketIndex::default()
            },
            sequences: HashMap::default(),
            clocks: Clocks::default(),
            machine: None,
            lost_before: 0,
        }
    }

    pub fn add(&mut self, place: PacketPlace, packet: Option<PacketFields<'_>>) {
        let added = packet.and_then(|packet| self.add_packet(place, &packet));
        self.index.unreadable += u64::from(added.is_none());
    }

    /// `None` if it is damaged.
    fn add_packet(&mut self, place: PacketPlace, packet: &PacketFields<'_>) -> Option<()> {
        let has_tasks = packet
            .bundle
            .or(packet.sample)
            .or(packet.process_tree)
            .is_some();
        if has_tasks && *self.machine.get_or_insert(packet.machine) != packet.machine {
            self.index.has_other_machines = true;
        }
        if self
            .machine
            .is_some_and(|machine| machine != packet.machine)
        {
            return Some(());
        }
        self.follow_sequence(packet)?;
        if let Some(snapshot) = packet.clock_snapshot {
            self.clocks
                .add_snapshot(&ClockSnapshot::decode(snapshot).ok()?);
        }
        if let Some(tree) = packet.process_tree {
            self.add_process_tree(packet.time, ProcessTree::decode(tree).ok()?);
        }
        if let Some(totals) = packet.totals {
            self.add_totals(&TracerTotals::decode(totals).ok()?);
        }
        if let Some(module) = packet.module_symbols {
            let module = ModuleSymbols::decode(module).ok()?;
            let path = module.path().to_vec();
            let lines = module
                .address
                .into_iter()
                .map(|at| ((path.clone(), at.address()), at.line));
            self.index.symbols.extend(lines);
        }
        match (packet.bundle, packet.sample) {
            (Some(bundle), _) => {
                self.add_bundle(place, packet, &BundleOutline::parse(bundle).ok()?)
            }
            (None, Some(sample)) => {
                self.add_sample(place, packet, &StackSample::decode(sample).ok()?)
            }
            (None, None) => {}
        }
        Some(())
    }

    fn follow_sequence(&mut self, packet: &PacketFields<'_>) -> Option<()> {
        if let Some(sequence) = self.sequences.get_mut(&(packet.machine, packet.sequence)) {
            sequence.has_lost_bundles |= packet.follows_loss && sequence.has_bundles;
            sequence.context.take_if(|_| packet.starts_afresh);
        }
        let defaults = packet.defaults.map(Defaults::decode).transpose().ok()?;
        if let Some(Defaults {
            samples: Some(samples),
            clock,
        }) = defaults
        {
            let context = self.context(packet);
            self.index.contexts[context].sampler = samples.sampler;
            self.index.contexts[context].clock = clock;
        }
        let more = packet.interned.map(Interned::decode).transpose().ok()?;
        if let Some(more) = more.filter(|more| more.encoded_len() > 0) {
            let context = self.context(packet);
            let PacketIndex {
                contexts, interned, ..
            } = &mut self.index;
            if contexts[context].interned == 0 {
                contexts[context].interned = interned.len();
                interned.push(InternedTables::default());
            }
            interned[contexts[context].interned].add(more);
        }
        Some(())
    }

    fn context(&mut self, packet: &PacketFields<'_>) -> usize {
        let sequence = self
            .sequences
            .entry((packet.machine, packet.sequence))
            .or_default();
        *sequence.context.get_or_insert_with(|| {
            self.index.contexts.push(SequenceContext {
                instance: packet.sequence as u16,
                interned: 0,
                sampler: None,
                clock: None,
            });
            self.index.contexts.len() - 1
        })
    }

    fn add_bundle(
        &mut self,
        place: PacketPlace,
        packet: &PacketFields<'_>,
        bundle: &BundleOutline,
    ) {
        let clock = clocks::of_bundle(bundle.clock);
        if let (Some(own), Some(boot)) = (bundle.time_on_own_clock, bundle.time_on_boot_clock) {
            self.clocks.add(clock, own, boot);
        }
        let Some(first_ns) = bundle.first_time else {
            return;
        };
        let context = self.context(packet);
        let sequence = self
            .sequences
            .entry((packet.machine, packet.sequence))
            .or_default();
        sequence.has_bundles = true;
        let follows_loss = std::mem::take(&mut sequence.has_lost_bundles);
        self.add_run(PacketRun {
            place,
            context,
            first_ns,
            to_boot_clock_ns: 0,
            follows_loss,
            clock,
        });
    }

    fn add_sample(&mut self, place: PacketPlace, packet: &PacketFields<'_>, sample: &StackSample) {
        self.index.lost_samples = self
            .index
            .lost_samples
            .saturating_add(sample.lost_samples());
        if sample.tid.is_none() {
            return;
        }
        self.index.has_samples = true;
        self.tracer.roster.list_thread(sample.tid(), sample.pid());
        let context = self.context(packet);
        let clock = packet
            .clock
            .or(self.index.contexts[context].clock)
            .unwrap_or(BOOT_CLOCK);
        self.add_run(PacketRun {
            place,
            context,
            first_ns: packet.time,
            to_boot_clock_ns: 0,
            follows_loss: false,
            clock,
        });
    }

    fn add_run(&mut self, run: PacketRun) {
        let is_continued = |last: &&mut PacketRun| {
            (
                last.place.is_unpacked,
                last.place.bytes.end,
                last.context,
                last.clock,
            ) == (
                run.place.is_unpacked,
                run.place.bytes.start,
                run.context,
                run.clock,
            ) && run.place.bytes.end - last.place.bytes.start <= RUN_BYTES
                && run.first_ns.abs_diff(last.first_ns) <= RUN_NS
                && !run.follows_loss
        };
        match self.index.runs.last_mut().filter(is_continued) {
            Some(last) => {
                last.place.bytes.end = run.place.bytes.end;
                last.first_ns = last.first_ns.min(run.first_ns);
            }
            None => self.index.runs.push(run),
        }
    }

    fn add_process_tree(&mut self, time_ns: u64, tree: ProcessTree) {
        let roster = &mut self.tracer.roster;
        for process in tree.process {
            roster.list_process(ListedProcess {
                time_ns,
                pid: process.pid() as u32,
                parent_pid: process.parent_pid.map(|pid| pid as u32),
                command_line: String::from_utf8_lossy(&process.argument.join(&b' '))
                    .trim()
                    .to_owned(),
            });
        }
        for thread in tree.thread {
            roster.list_thread(thread.tid() as u32, thread.pid() as u32);
            if let Some(name) = &thread.name {
                roster.list_name(thread.tid() as u32, name);
            }
        }
    }

    fn add_totals(&mut self, totals: &TracerTotals) {
        const AT_START: u32 = 1;
        let counts = totals
            .cpu
            .iter()
            .flat_map(|cpu| [cpu.overwritten(), cpu.dropped()]);
        let lost = counts.fold(0, u64::saturating_add);
        match totals.phase() {
            AT_START => self.lost_before = lost,
            _ => self.tracer.lost_in_sum = lost.saturating_sub(self.lost_before),
        }
    }

    pub fn finish(mut self) -> PacketIndex {
        self.clocks.sort();
        for run in &mut self.index.runs {
            run.to_boot_clock_ns = self.clocks.to_boot_clock_ns(run.clock, run.first_ns);
            run.first_ns = run.first_ns.saturating_add_signed(run.to_boot_clock_ns);
        }
        self.index.runs.order_by_key(|run| run.first_ns);
        self.index
    }
}
