//! The window is the time that was really traced, whatever befell the recording.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::readers::{case, summary};
use crate::support::etl_builder::Etl;
use crate::support::tracer_builder::dat::Machine;
use crate::support::tracer_builder::perfetto::proto::{
    Bundle, ClockReading, ClockSnapshot, KernelEvent, Packet, SuspendResume,
};
use crate::support::tracer_builder::{Logged, perfetto, rounds, text};
use crate::support::traces::{first_finding, summary_of, thread, warns};
use crate::support::{Scratch, refusal, wakegraph};

const ROUNDS: u64 = 300;
const EVENTS_IN_A_ROUND: usize = 13;
/// Two threads wake in each round of 10 ms.
const RATE: f64 = 200.0;

#[track_caller]
fn assert_near(value: &Value, expected: f64) {
    assert!(
        (value.as_f64().unwrap() / expected - 1.0).abs() < 0.05,
        "{value} for {expected}"
    );
}

#[test]
fn a_wrapped_stale_or_suspended_trace_has_its_true_rates() {
    for (name, rate) in [
        ("ring-compact.pftrace", 110.0),
        ("wrapped.ftrace.txt", 100.0),
        ("stale-event.pftrace", 100.0),
        ("suspend.pftrace", 100.0),
    ] {
        let summary = summary(name);
        assert_near(&summary["rate"], rate);
        assert_near(&summary["processes"][0]["cpu_ms_per_s"], 10.0);
        assert!(first_finding(&summary).contains("Steady"), "{summary:#}");
        assert!(!summary.to_string().contains("stalls"), "{summary:#}");
    }
    for name in ["ring-compact.pftrace", "wrapped.ftrace.txt"] {
        let status = |limit| {
            wakegraph(&["check", "--max-rate", limit, &case(name)])
                .output()
                .unwrap()
                .status
        };
        assert_eq!(
            [status("80").code(), status("120").code()],
            [Some(1), Some(0)],
            "{name}"
        );
    }
}

#[test]
fn times_that_go_back_are_refused_with_their_line() {
    assert!(refusal(&[&case("ftrace-100hz-twice.txt.gz")]).contains("line 305: its times go back"));
    assert!(
        refusal(&[&case("ftrace-100hz-one-bit.txt.gz")]).contains("line 154: its times go back")
    );
}

#[test]
fn a_stray_time_or_the_time_between_two_dumps_does_not_stretch_the_window() {
    let mut strays = rounds(0..ROUNDS);
    strays[0].time_ns -= 90_000_000_000;
    strays.last_mut().unwrap().time_ns += 800_000_000_000;
    let dump = |numbers| "# tracer: nop\n".to_owned() + &text(&rounds(numbers));
    for trace in [text(&strays), dump(0..100) + &dump(5000..5100)] {
        assert_near(&summary_of(trace)["rate"], RATE);
    }
}

#[test]
fn a_cpu_that_was_only_quiet_shortens_nothing() {
    let mut events = rounds(0..ROUNDS);
    let late_ns = events[events.len() - 2 * EVENTS_IN_A_ROUND].time_ns;
    events.retain(|event| event.cpu == 0 || event.time_ns >= late_ns);
    let summary =
        summary_of("# entries-in-buffer/entries-written: 10/20 #P:2\n".to_owned() + &text(&events));
    assert_near(&summary["duration_s"], 3.0);
}

#[test]
fn a_wakeup_finds_every_cpu_idle_unless_another_thread_runs() {
    let mut events = rounds(0..100);
    // In every other round, the poller is still running when the main thread starts.
    for round in events.chunks_mut(EVENTS_IN_A_ROUND).step_by(2) {
        round[5].time_ns += 3000;
    }
    events.sort_by_key(|event| event.time_ns);
    let summary = summary_of(text(&events));
    for sums in [&summary, &summary["processes"][0], &summary["findings"][0]] {
        assert_eq!(sums["all_idle_wakeups"], 150, "{summary:#}");
    }
}

/// The events before a round, and those from it on, a minute later.
fn around_a_suspend(round: u64) -> ([Vec<Logged>; 2], [u64; 2]) {
    let parts = [rounds(0..round), rounds(round + 6000..ROUNDS + 6000)];
    let times_ns = [
        parts[0].last().unwrap().time_ns + 1000,
        parts[1][0].time_ns - 1000,
    ];
    (parts, times_ns)
}

fn suspended_text(round: u64) -> String {
    let ([before, after], times_ns) = around_a_suspend(round);
    let line = |time_ns: u64, event| {
        format!(
            "sleeper-9 [000] d..2. {:.6}: {event}\n",
            time_ns as f64 / 1e9
        )
    };
    [
        text(&before),
        line(times_ns[0], "suspend_resume: machine_suspend[3] begin"),
        line(times_ns[0], "suspend_resume: machine_suspend[3] end"),
        line(times_ns[0], "suspend_resume: syscore_resume[0] begin"),
        line(times_ns[1], "suspend_resume: syscore_resume[0] end"),
        line(times_ns[1], "wakeup_source_activate: alarmtimer state=0x1"),
        line(times_ns[1], "wakeup_source_activate: eventpoll state=0x2"),
        text(&after),
    ]
    .concat()
}

fn suspended_perfetto(round: u64) -> Vec<u8> {
    let (parts, times_ns) = around_a_suspend(round);
    let event = |time_ns, start| KernelEvent {
        time: Some(time_ns),
        suspend_resume: Some(SuspendResume {
            action: Some("timekeeping_freeze".into()),
            start: Some(start),
        }),
        ..KernelEvent::default()
    };
    let mut packets = perfetto::trace(&parts.concat(), true);
    packets.push(Packet {
        sequence: Some(1),
        ftrace: Some(Bundle {
            cpu: Some(0),
            event: vec![event(times_ns[0], 1), event(times_ns[1], 0)],
            ..Bundle::default()
        }),
        ..Packet::default()
    });
    perfetto::file(packets)
}

/// Only the clocks show the suspend.
fn suspended_perfetto_without_events(round: u64) -> Vec<u8> {
    let events = around_a_suspend(round).0.concat();
    let snapshot = |boot_ns, slept_ns| {
        let reading = |clock, time| ClockReading {
            clock: Some(clock),
            time: Some(time),
        };
        Packet {
            clock_snapshot: Some(ClockSnapshot {
                reading: vec![reading(6, boot_ns), reading(3, boot_ns - slept_ns)],
            }),
            ..Packet::default()
        }
    };
    let mut packets = perfetto::bundles(&events, true);
    packets.extend([
        snapshot(events[0].time_ns, 0),
        snapshot(events.last().unwrap().time_ns, 60_000_000_000),
    ]);
    perfetto::file(packets)
}

#[test]
fn a_suspend_is_told_with_its_length_and_what_ended_it() {
    let summary = summary_of(suspended_text(100));
    let suspends = &summary["suspends"];
    assert_eq!(
        [&suspends["count"], &suspends["ended_by"]],
        [&json!(1), &json!({"alarmtimer": 1})]
    );
    assert_near(&suspends["duration_s"], 60.0);
    assert!(thread(&summary, 101)["max_wait_ms"].as_f64() < Some(11.0));
}

/// The made run as an ETL, with a buffer for each tenth of a second on one CPU, and each half on the
/// other.
fn etl() -> Etl {
    let mut etl = Etl::new();
    for round in 0..ROUNDS {
        for (cpu, tid, rounds_in_a_buffer) in [(0, 8, 10), (1, 12, 50)] {
            etl.at(cpu, 1000 + round * 10_000).switch(0, tid);
            etl.at(cpu, 1100 + round * 10_000).switch(tid, 0);
            if (round + 1) % rounds_in_a_buffer == 0 {
                etl.flush(0);
            }
        }
    }
    etl
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 6,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_wrap_a_cut_a_join_or_a_suspend_changes_no_rate(round in 100..200_u64, cpu in 0..2_u16, kept in 0.8..0.97) {
        let whole = rounds(0..ROUNDS);
        let start_ns = rounds(round..round + 1)[0].time_ns;
        let wrapped: Vec<_> = whole.iter().copied().filter(|event| event.cpu != cpu || event.time_ns >= start_ns).collect();
        let packets = |events: &[Logged]| -> Vec<_> {
            events.chunks(260).flat_map(|events| perfetto::bundles(events, true)).collect()
        };
        let mut wrapped_packets = packets(&wrapped);
        for bundle in wrapped_packets.iter_mut().flat_map(|packet| &mut packet.ftrace) {
            bundle.previous_end_time = Some(if bundle.cpu() == u32::from(cpu) { start_ns } else { 0 });
        }
        let mut wrapped_etl = etl();
        wrapped_etl.buffers.drain(..4 + round as usize / 10);
        wrapped_etl.buffers.rotate_left(3);
        let mut traces = vec![
            wrapped_etl.finish(),
            format!("##### CPU {cpu} buffer started ####\n{}", text(&wrapped)).into_bytes(),
            perfetto::file(wrapped_packets),
            Machine::USUAL.wrapped_file(&wrapped, cpu),
            suspended_text(round).into_bytes(),
            suspended_perfetto(round),
            suspended_perfetto_without_events(round),
        ];
        for file in [text(&whole).into_bytes(), perfetto::file(packets(&whole)), Machine::USUAL.file(&[&whole]), etl().finish()] {
            traces.push(file[..(file.len() as f64 * kept) as usize].to_vec());
            traces.push(file.repeat(2));
        }
        let scratch = Scratch::new();
        for (number, trace) in traces.into_iter().enumerate() {
            let output = wakegraph(&["summary", "--json", &scratch.write("trace", trace)]).output().unwrap();
            let said = String::from_utf8_lossy(&output.stderr);
            if output.status.success() {
                let summary: Value = serde_json::from_slice(&output.stdout).unwrap();
                let rate = summary["rate"].as_f64().unwrap();
                prop_assert!((rate / RATE - 1.0).abs() < 0.05, "trace {number}: {rate} {said}");
                prop_assert!(!(1..=3).contains(&number) || warns(&summary, "wrapped"), "trace {number}: {said}");
            } else {
                prop_assert!(said.contains("as an input of its own"), "trace {number}: {said}");
            }
        }
    }
}

#[test]
fn the_time_that_windows_slept_is_in_no_rate_or_wait() {
    let (before_sleep, after_sleep) = (0x1230, 0x1231);
    let mut etl = Etl::new();
    for round in (0..100).chain(6100..6200) {
        if round == 6100 {
            etl.at(0, 1_000_000).record(before_sleep, 2, 0, &[0; 16]);
            etl.at(0, 61_000_000).record(after_sleep, 2, 0, &[0; 8]);
        }
        etl.at(0, 1000 + round * 10_000).switch(0, 8);
        etl.at(0, 1100 + round * 10_000).switch(8, 0);
    }
    let summary = summary_of(etl.finish());
    assert_near(&summary["rate"], 100.0);
    assert_near(&summary["suspends"]["duration_s"], 60.0);
    assert!(first_finding(&summary).contains("every 10"), "{summary:#}");
}

#[test]
fn a_file_that_is_cut_before_one_of_its_cpus_is_refused() {
    let scratch = Scratch::new();
    let dat = Machine::USUAL.file(&[&rounds(0..ROUNDS)]);
    let mut etl = etl();
    etl.cpus = 2;
    let whole = etl.finish();
    let before_second_cpu = etl.header().len() + etl.buffers[..3].concat().len();
    for cut in [&dat[..dat.len() / 3], &whole[..before_second_cpu]] {
        let said = refusal(&[&scratch.write("cut", cut)]);
        assert!(said.contains("no events of CPU 1"), "{said}");
    }
    // The first CPU has only the file's header.
    let mut etl = Etl::new();
    etl.at(0, 100)
        .switch(0, 8)
        .at(1, 100)
        .switch(0, 12)
        .finish();
    let cut = [etl.header(), etl.buffers[0].clone()].concat();
    let said = refusal(&[&scratch.write("cut", cut)]);
    assert!(said.contains("no events of CPU 0"), "{said}");
}

#[test]
fn no_wait_that_ends_while_another_cpu_loses_events_is_counted() {
    // The poller runs on the first CPU, which loses 100 rounds, and once on the second meanwhile.
    let mut events = rounds(0..ROUNDS);
    let [first, moved, last] = [100, 150, 200].map(|round| round * EVENTS_IN_A_ROUND);
    for event in &mut events[moved..moved + EVENTS_IN_A_ROUND] {
        event.cpu = 1 - event.cpu;
    }
    let during: Vec<_> = events[first..last]
        .iter()
        .copied()
        .filter(|event| event.cpu == 1)
        .collect();
    let mut after = perfetto::bundles(&events[last..], false);
    for bundle in after.iter_mut().flat_map(|packet| &mut packet.ftrace) {
        bundle.follows_loss = Some(bundle.cpu() == 0);
    }
    let before = [&events[..first], &during].map(|events| perfetto::bundles(events, false));
    let summary = summary_of(perfetto::file([before.concat(), after].concat()));
    assert!(
        thread(&summary, 101)["max_wait_ms"].as_f64() < Some(11.0),
        "{summary:#}"
    );
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_idle_threads_of_windows_and_android_are_neither_blocked_nor_late() {
    for name in [
        "windows/win7-ppt-cswitch.zip",
        "ftrace/api32-compact-sched.perfetto-trace.gz",
    ] {
        let trace = crate::support::corpus(&format!("traces/{name}"));
        let waits = crate::support::json(&["waits", "--json", &trace]);
        assert!(
            waits["longest"][0]["duration_ms"].as_f64().unwrap() < 400.0,
            "{waits:#}"
        );
        assert!(
            waits["threads"][0]["blocked_ms"].as_f64().unwrap() < 1000.0,
            "{waits:#}"
        );
    }
}
