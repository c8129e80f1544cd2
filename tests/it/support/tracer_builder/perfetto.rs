//! Writes Perfetto traces with the code that is generated from `proto/perfetto.proto`.

#[rustfmt::skip]
#[allow(dead_code, reason = "not every message is made")]
#[path = "../../../../src/trace/perfetto/proto.rs"]
pub mod proto;

use prost::Message;

use super::{CPUS, KERNEL, Logged, MAIN, POLLER, What};
use proto::*;

const MONOTONIC_CLOCK: u32 = 3;
const BOOT_CLOCK: u32 = 6;
/// The machine has been suspended for so long.
const SUSPENDED_NS: u64 = 40_000_000_000;

pub fn file(packet: Vec<Packet>) -> Vec<u8> {
    TraceFile { packet }.encode_to_vec()
}

pub fn compressed(packets: Vec<Packet>) -> Packet {
    Packet {
        zlib_packets: Some(super::zlib(&file(packets))),
        ..Packet::default()
    }
}

/// The processes, the clocks and the kernel's symbols.
pub fn description(arguments: &[&str]) -> Packet {
    let process = TreeProcess {
        pid: Some(MAIN.2 as i32),
        parent_pid: Some(1),
        argument: arguments.iter().map(|&word| word.into()).collect(),
    };
    let thread = TreeThread {
        tid: Some(POLLER.1 as i32),
        pid: Some(POLLER.2 as i32),
        name: None,
    };
    let reading = |clock, time| ClockReading {
        clock: Some(clock),
        time: Some(time),
    };
    Packet {
        sequence: Some(1),
        process_tree: Some(ProcessTree {
            process: vec![process],
            thread: vec![thread],
        }),
        clock_snapshot: Some(ClockSnapshot {
            reading: vec![
                reading(MONOTONIC_CLOCK, 5),
                reading(BOOT_CLOCK, 5 + SUSPENDED_NS),
            ],
        }),
        interned: Some(Interned {
            kernel_symbol: kernel_names(),
            ..Interned::default()
        }),
        ..Packet::default()
    }
}

/// A bundle for each CPU, the last CPU's first.
pub fn bundles(events: &[Logged], is_compact: bool) -> Vec<Packet> {
    let bundle = |cpu| {
        let mut bundle = Bundle {
            cpu: Some(u32::from(cpu)),
            ..Bundle::default()
        };
        for event in events.iter().filter(|event| event.cpu == cpu) {
            match event.what {
                What::SwitchTo(_) | What::Waking(_) if is_compact => {
                    add_compact(bundle.compact.get_or_insert_default(), event)
                }
                _ => bundle.event.push(kernel_event(event)),
            }
        }
        Packet {
            sequence: Some(1),
            ftrace: Some(bundle),
            ..Packet::default()
        }
    };
    (0..CPUS).rev().map(bundle).collect()
}

fn add_compact(columns: &mut CompactEvents, event: &Logged) {
    let (What::SwitchTo((name, tid, _)) | What::Waking((name, tid, _))) = event.what else {
        return;
    };
    let name_index = columns.name.len() as u32;
    columns.name.push(name.into());
    if let What::Waking(_) = event.what {
        columns
            .waking_time
            .push(event.time_ns - columns.waking_time.iter().sum::<u64>());
        columns.waking_tid.push(tid as i32);
        columns.waking_name.push(name_index);
        columns.waking_flags.push(event.flags.into());
    } else {
        columns
            .switch_time
            .push(event.time_ns - columns.switch_time.iter().sum::<u64>());
        columns.switch_state.push((event.running.1 != 0).into());
        columns.switch_next_tid.push(tid as i32);
        columns.switch_next_name.push(name_index);
    }
}

fn kernel_event(event: &Logged) -> KernelEvent {
    let (name, tid, _) = event.running;
    let mut made = KernelEvent {
        time: Some(event.time_ns),
        tid: Some(tid),
        flags: Some(event.flags.into()),
        ..KernelEvent::default()
    };
    match event.what {
        What::SwitchTo((next, next_tid, _)) => {
            made.sched_switch = Some(SchedSwitch {
                name: Some(name.into()),
                tid: Some(tid as i32),
                state: Some((tid != 0).into()),
                next_name: Some(next.into()),
                next_tid: Some(next_tid as i32),
            });
        }
        What::Waking((name, tid, _)) => {
            made.sched_waking = Some(SchedReady {
                name: Some(name.into()),
                tid: Some(tid as i32),
            })
        }
        What::Idle(state) => {
            made.cpu_idle = Some(Numbered {
                number: Some(state),
            })
        }
        What::Work(function) => {
            made.workqueue_execute_start = Some(WorkItem {
                function: Some(id_of(function)),
            })
        }
    }
    made
}

/// The stacks of switches, or else of ready events, from a sampler on the monotonic clock.
pub fn samples(events: &[Logged], of_switches: bool) -> Vec<Packet> {
    let sequence = Some(2 + u32::from(of_switches));
    let tracepoint = if of_switches {
        "sched:sched_switch"
    } else {
        "sched/sched_waking"
    };
    let sampler = Sampler {
        period: Some(1),
        tracepoint: Some(SampledTracepoint {
            name: Some(tracepoint.into()),
        }),
        ..Sampler::default()
    };
    let frame = |id| InternedFrame {
        id: Some(id),
        function_name_id: Some(id),
        module_id: Some(1),
        address: None,
    };
    let first = Packet {
        sequence,
        sequence_flags: Some(1),
        defaults: Some(Defaults {
            samples: Some(SampleDefaults {
                sampler: Some(sampler),
            }),
            clock: Some(MONOTONIC_CLOCK),
        }),
        interned: Some(Interned {
            function_name: kernel_names(),
            frame: KERNEL.map(id_of).map(frame).into(),
            path_part: vec![InternedText {
                id: Some(1),
                text: Some("kernel".into()),
            }],
            module: vec![InternedModule {
                id: Some(1),
                path_part_id: vec![1],
                ..InternedModule::default()
            }],
            ..Interned::default()
        }),
        ..Packet::default()
    };
    let is_sampled = |event: &&Logged| {
        !event.stack.is_empty() && matches!(event.what, What::SwitchTo(_)) == of_switches
    };
    let sample = |event: &Logged| {
        let frame_id: Vec<_> = event.stack.iter().rev().map(|name| id_of(name)).collect();
        let id = Some(frame_id[0]);
        // The sampler sees a switch before the tracer does, and a ready event after it.
        let time_ns = if of_switches {
            event.time_ns - 300
        } else {
            event.time_ns + 300
        };
        Packet {
            sequence,
            time: Some(time_ns - SUSPENDED_NS),
            interned: Some(Interned {
                stack: vec![InternedStack { id, frame_id }],
                ..Interned::default()
            }),
            sample: Some(StackSample {
                cpu: Some(event.cpu.into()),
                pid: Some(event.running.2),
                tid: Some(event.running.1),
                stack_id: id,
                ..StackSample::default()
            }),
            ..Packet::default()
        }
    };
    std::iter::once(first)
        .chain(events.iter().filter(is_sampled).map(sample))
        .collect()
}

fn id_of(function: &str) -> u64 {
    KERNEL.iter().position(|&name| name == function).unwrap() as u64 + 1
}

fn kernel_names() -> Vec<InternedText> {
    KERNEL
        .map(|name| InternedText {
            id: Some(id_of(name)),
            text: Some(name.into()),
        })
        .into()
}

/// A whole trace. Its later events come first in the file, and its stacks last.
pub fn trace(events: &[Logged], is_compact: bool) -> Vec<Packet> {
    let bundles = events
        .chunks(40)
        .rev()
        .flat_map(|events| bundles(events, is_compact));
    let samples = [true, false]
        .into_iter()
        .flat_map(|of_switches| samples(events, of_switches));
    std::iter::once(description(&["/opt/app"]))
        .chain(bundles)
        .chain(samples)
        .collect()
}
