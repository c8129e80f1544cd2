//! The first pass over a Perfetto trace: takes in all that is no event, and notes where events are.

use foldhash::{HashMap, HashSet};
use prost::Message;

use super::bundle::BundleOutline;
use super::clocks::{self, BOOT_CLOCK, Clocks};
use super::interned::{InternedTables, SequenceContext};
use super::packets::{PacketFields, PacketLocation};
use super::proto::{
    ClockSnapshot, Defaults, Interned, ModuleSymbols, ProcessTree, ServiceEvent, ServiceTotals,
    StackSample, SymbolLine, TracerTotals,
};
use super::session::Session;
use crate::messages::{Warning, WarningKind};
use crate::trace::linux::{ListedProcess, Tracer};

/// Packets that follow one another are read together, up to this size and this span of time.
const RUN_BYTES: u64 = 64 << 10;
const RUN_NS: u64 = 1_000_000_000;

/// Packets with events that follow one another in one sequence.
pub(super) struct PacketRun {
    pub location: PacketLocation,
    /// The run's index in [`PacketIndex::contexts`].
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
    /// The CPU and the first time of each bundle after which that CPU has lost events.
    pub bundles_before_losses: HashSet<[u64; 2]>,
    unreadable: u64,
    lost_samples: u64,
    skipped_samples: u64,
    repeated_bundles: u64,
    pub session: Session,
    pub clocks: Clocks,
    /// The first machine that has tasks and is not the one that is read.
    pub other_machine: Option<u32>,
}

impl PacketIndex {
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
        if self.skipped_samples > 0 {
            let text = format!(
                "Perfetto's sampler was too busy to unwind {} samples, which have no stack. Sample less often.",
                self.skipped_samples
            );
            warnings.push(Warning::new(WarningKind::MissingData, text));
        }
        if self.repeated_bundles > 0 {
            let text =
                "The file has some events twice, as if two copies were joined. They count once.";
            warnings.push(Warning::new(WarningKind::Skipped, text));
        }
        if self.other_machine.is_some() {
            let text = "The trace has events of several machines. Only one was analysed: the host, if it has any.";
            warnings.push(Warning::new(WarningKind::Skipped, text));
        }
        warnings
    }
}

#[derive(Default)]
struct SequenceState {
    /// `None` until a packet needs one, so that the many sequences of other data take no memory.
    context: Option<usize>,
    /// How often it has lost packets.
    losses: u64,
    /// By CPU, that count at its last bundle, and the bundle's first time.
    last_bundles: HashMap<u64, (u64, u64)>,
}

pub(super) struct Indexer<'a, 'b> {
    tracer: &'a mut Tracer<'b>,
    index: PacketIndex,
    sequences: HashMap<(u32, u32), SequenceState>,
    /// The sequence, the CPU, the first time and the size of each bundle.
    bundles: HashSet<[u64; 4]>,
    machine: u32,
}

impl<'a, 'b> Indexer<'a, 'b> {
    pub fn new(tracer: &'a mut Tracer<'b>, machine: u32) -> Self {
        Self {
            tracer,
            index: PacketIndex {
                interned: vec![InternedTables::default()],
                ..PacketIndex::default()
            },
            sequences: HashMap::default(),
            bundles: HashSet::default(),
            machine,
        }
    }

    pub fn add(&mut self, location: PacketLocation, packet: Option<PacketFields<'_>>) {
        let added = packet.and_then(|packet| self.add_packet(location, &packet));
        self.index.unreadable += u64::from(added.is_none());
    }

    /// `None` if it is damaged.
    fn add_packet(&mut self, location: PacketLocation, packet: &PacketFields<'_>) -> Option<()> {
        let has_tasks = packet
            .bundle
            .or(packet.sample)
            .or(packet.process_tree)
            .is_some();
        if packet.machine != self.machine {
            self.index.other_machine = self
                .index
                .other_machine
                .or(has_tasks.then_some(packet.machine));
            return Some(());
        }
        self.follow_sequence(packet)?;
        if let Some(snapshot) = packet.clock_snapshot {
            self.index
                .clocks
                .add_snapshot(&ClockSnapshot::decode(snapshot).ok()?);
        }
        if let Some(tree) = packet.process_tree {
            self.add_process_tree(packet.time, ProcessTree::decode(tree).ok()?);
        }
        if let Some(totals) = packet.totals {
            self.index
                .session
                .add_tracer_totals(&TracerTotals::decode(totals).ok()?);
        }
        if let Some(totals) = packet.buffer_totals {
            self.index
                .session
                .add_service_totals(&ServiceTotals::decode(totals).ok()?);
        }
        if let Some(event) = packet.service_event
            && ServiceEvent::decode(event).ok()?.has_started()
        {
            self.index.session.start(packet.time, location.bytes.start);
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
                self.add_bundle(location, packet, &BundleOutline::parse(bundle).ok()?)
            }
            (None, Some(sample)) => {
                self.add_sample(location, packet, &StackSample::decode(sample).ok()?)
            }
            (None, None) => {}
        }
        Some(())
    }

    fn follow_sequence(&mut self, packet: &PacketFields<'_>) -> Option<()> {
        if let Some(sequence) = self.sequences.get_mut(&(packet.machine, packet.sequence)) {
            sequence.losses += u64::from(packet.follows_loss);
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
        location: PacketLocation,
        packet: &PacketFields<'_>,
        bundle: &BundleOutline,
    ) {
        let clock = clocks::of_bundle(bundle.clock);
        if let (Some(own), Some(boot)) = (bundle.time_on_own_clock, bundle.time_on_boot_clock) {
            self.index.clocks.add(clock, own, boot);
        }
        let Some(first_ns) = bundle.first_time else {
            return;
        };
        let size = packet.bundle.map_or(0, <[u8]>::len) as u64;
        if !self
            .bundles
            .insert([packet.sequence.into(), bundle.cpu, first_ns, size])
        {
            self.index.repeated_bundles += 1;
            return;
        }
        self.index.session.add_bundle(bundle, clock, first_ns);
        let context = self.context(packet);
        let sequence = self
            .sequences
            .entry((packet.machine, packet.sequence))
            .or_default();
        // The packets that a sequence has lost can be of any CPU.
        let last = sequence
            .last_bundles
            .insert(bundle.cpu, (sequence.losses, first_ns));
        let follows_loss = last.map_or(0, |(losses, _)| losses) < sequence.losses;
        if let Some((_, time)) = last.filter(|_| follows_loss || bundle.follows_loss) {
            self.index.bundles_before_losses.insert([bundle.cpu, time]);
        }
        self.add_run(PacketRun {
            location,
            context,
            first_ns,
            to_boot_clock_ns: 0,
            follows_loss,
            clock,
        });
    }

    fn add_sample(
        &mut self,
        location: PacketLocation,
        packet: &PacketFields<'_>,
        sample: &StackSample,
    ) {
        self.index.lost_samples = self
            .index
            .lost_samples
            .saturating_add(sample.lost_samples());
        self.index.skipped_samples += u64::from(sample.skipped_reason.is_some());
        if sample.tid.is_none() {
            return;
        }
        self.tracer
            .process_table
            .list_thread(sample.tid(), sample.pid());
        let context = self.context(packet);
        let clock = packet
            .clock
            .or(self.index.contexts[context].clock)
            .unwrap_or(BOOT_CLOCK);
        self.add_run(PacketRun {
            location,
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
                last.location.is_unpacked,
                last.location.bytes.end,
                last.context,
                last.clock,
            ) == (
                run.location.is_unpacked,
                run.location.bytes.start,
                run.context,
                run.clock,
            ) && run.location.bytes.end - last.location.bytes.start <= RUN_BYTES
                && run.first_ns.abs_diff(last.first_ns) <= RUN_NS
                && !run.follows_loss
        };
        match self.index.runs.last_mut().filter(is_continued) {
            Some(last) => {
                last.location.bytes.end = run.location.bytes.end;
                last.first_ns = last.first_ns.min(run.first_ns);
            }
            None => self.index.runs.push(run),
        }
    }

    fn add_process_tree(&mut self, time_ns: u64, tree: ProcessTree) {
        let process_table = &mut self.tracer.process_table;
        for process in tree.process {
            process_table.list_process(ListedProcess {
                time_ns,
                pid: process.pid() as u32,
                parent_pid: process.parent_pid.map(|pid| pid as u32),
                command_line: String::from_utf8_lossy(&process.argument.join(&b' '))
                    .trim()
                    .to_owned(),
            });
        }
        for thread in tree.thread {
            process_table.list_thread(thread.tid() as u32, thread.pid() as u32);
            if let Some(name) = &thread.name {
                process_table.list_name(thread.tid() as u32, name);
            }
        }
    }

    pub fn finish(mut self) -> PacketIndex {
        self.index.clocks.sort();
        for run in &mut self.index.runs {
            run.to_boot_clock_ns = self.index.clocks.to_boot_clock_ns(run.clock, run.first_ns);
            run.first_ns = run.first_ns.saturating_add_signed(run.to_boot_clock_ns);
        }
        self.index.runs.sort_by_key(|run| run.first_ns);
        self.index
    }
}
