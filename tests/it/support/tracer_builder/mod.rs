//! Writes one made run of the kernel's tracer in each format that can hold it.

pub mod dat;
pub mod perfetto;
pub mod simpleperf;

use std::fmt::Write as _;
use std::io::Write as _;

/// A name, a tid and a pid.
pub type Task = (&'static str, u32, u32);
pub const IDLE: Task = ("swapper", 0, 0);
pub const POLLER: Task = ("poll [1]: a-b", 101, 100);
pub const MAIN: Task = ("app", 100, 100);
pub const CPUS: u16 = 2;
pub const IN_INTERRUPT: u8 = 0x08;
/// The kernel's functions, which lie 256 bytes apart.
pub const KERNEL: [&str; 8] = [
    "_text",
    "__schedule",
    "do_nanosleep",
    "pipe_read",
    "try_to_wake_up",
    "hrtimer_wakeup",
    "pipe_write",
    "vmstat_update",
];

#[derive(Clone, Copy)]
pub enum What {
    /// The running thread goes to sleep, or is the idle thread.
    SwitchTo(Task),
    Waking(Task),
    Idle(u32),
    Work(&'static str),
}

#[derive(Clone, Copy)]
pub struct Logged {
    pub time_ns: u64,
    pub cpu: u16,
    pub running: Task,
    pub flags: u8,
    pub what: What,
    pub stack: &'static [&'static str],
}

/// Every 10 ms, a timer wakes the poller on CPU 0, and that wakes the main thread on CPU 1. Later,
/// CPU 1 leaves idle for a work item.
pub fn rounds(numbers: std::ops::Range<u64>) -> Vec<Logged> {
    const LEAVES: What = What::Idle(u32::MAX);
    #[rustfmt::skip]
    let round: [(u64, _, _, _, _, &[_]); 13] = [
        (0, 0, IDLE, 0, LEAVES, &[]),
        (5, 0, IDLE, IN_INTERRUPT, What::Waking(POLLER), &["try_to_wake_up", "hrtimer_wakeup"]),
        (10, 0, IDLE, 0, What::SwitchTo(POLLER), &[]),
        (50, 0, POLLER, 0, What::Waking(MAIN), &["try_to_wake_up", "pipe_write"]),
        (55, 1, IDLE, 0, LEAVES, &[]),
        (60, 0, POLLER, 0, What::SwitchTo(IDLE), &["__schedule", "do_nanosleep"]),
        (61, 1, IDLE, 0, What::SwitchTo(MAIN), &[]),
        (65, 0, IDLE, 0, What::Idle(1), &[]),
        (200, 1, MAIN, 0, What::SwitchTo(IDLE), &["__schedule", "pipe_read"]),
        (205, 1, IDLE, 0, What::Idle(0), &[]),
        (5000, 1, IDLE, 0, LEAVES, &[]),
        (5005, 1, IDLE, 0, What::Work("vmstat_update"), &[]),
        (5020, 1, IDLE, 0, What::Idle(1), &[]),
    ];
    let events = numbers.flat_map(|number| {
        round.map(|(time_us, cpu, running, flags, what, stack)| Logged {
            time_ns: 100_000_000_000 + number * 10_000_000 + time_us * 1000,
            cpu,
            running,
            flags,
            what,
            stack,
        })
    });
    events.collect()
}

/// As the file `trace` has them, with the option `record-tgid`.
pub fn text(events: &[Logged]) -> String {
    let mut text = String::new();
    for event in events {
        let (name, tid, pid) = event.running;
        let start = format!(
            "{:>16}-{tid:<7} ({:>7}) [{:03}] d.{}2. {:>5}.{:06}: ",
            if tid == 0 { "<idle>" } else { name },
            if tid == 0 {
                "-------".to_owned()
            } else {
                pid.to_string()
            },
            event.cpu,
            if event.flags == IN_INTERRUPT {
                'h'
            } else {
                '.'
            },
            event.time_ns / 1_000_000_000,
            event.time_ns % 1_000_000_000 / 1000
        );
        let fields = match event.what {
            What::SwitchTo((next, next_tid, _)) => format!(
                "sched_switch: prev_comm={name} prev_pid={tid} prev_prio=120 prev_state={} ==> \
                 next_comm={next} next_pid={next_tid} next_prio=120",
                if tid == 0 { 'R' } else { 'S' }
            ),
            What::Waking((name, tid, _)) => {
                format!("sched_waking: comm={name} pid={tid} prio=120 target_cpu=000")
            }
            What::Idle(state) => format!("cpu_idle: state={state} cpu_id={}", event.cpu),
            What::Work(function) => {
                format!("workqueue_execute_start: work struct 0000000012ab: function {function}")
            }
        };
        writeln!(text, "{start}{fields}").unwrap();
        if !event.stack.is_empty() {
            writeln!(
                text,
                "{start}<stack trace>\n => {}",
                event.stack.join("\n => ")
            )
            .unwrap();
        }
    }
    text
}

pub fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
