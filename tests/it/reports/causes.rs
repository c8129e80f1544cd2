//! A finding names the code that the evidence supports, and no other.

use serde_json::{Value, json};

use crate::support::script_builder::{IDLE, Script, TIMER, Task};
use crate::support::traces::{first_finding, report_on, summary_of, warns};

const APP: Task<'_> = ("app", 7);
const CLOCK: &str = "50000 cpu-clock:";
const SYSTEM_CALL: &str = "raw_syscalls:sys_enter: NR 4 (0, 0, 0, 0, 0, 0)";
const IN_LIBUV: &[&str] = &[
    "ep_poll",
    "uv__io_poll@/opt/app",
    "uv_run@/opt/app",
    "app_main",
];

/// One run of a thread: when it starts, what wakes it, its samples, and where it ends.
#[derive(Clone)]
struct Tick {
    task: Task<'static>,
    time_ms: u64,
    waker: &'static [&'static str],
    samples: Vec<(&'static str, Vec<&'static str>)>,
    wait: &'static [&'static str],
}

fn ticks(
    task: Task<'static>,
    times_ms: impl Iterator<Item = u64>,
    wait: &'static [&'static str],
) -> Vec<Tick> {
    let tick = |time_ms| Tick {
        task,
        time_ms,
        waker: TIMER,
        samples: Vec::new(),
        wait,
    };
    times_ms.map(tick).collect()
}

fn every(period_ms: usize, phase_ms: u64) -> impl Iterator<Item = u64> {
    (phase_ms..5000).step_by(period_ms)
}

fn seen(mut ticks: Vec<Tick>, event: &'static str, frames: &[&'static str]) -> Vec<Tick> {
    ticks
        .iter_mut()
        .for_each(|tick| tick.samples.push((event, frames.to_vec())));
    ticks
}

fn from_timer(callback: &[&'static str]) -> Vec<&'static str> {
    [
        callback,
        &["uv__run_timers@/opt/app", "uv_run@/opt/app", "app_main"],
    ]
    .concat()
}

fn trace(ticks: &[Vec<Tick>]) -> String {
    let mut ticks = ticks.concat();
    ticks.sort_by_key(|tick| tick.time_ms);
    let mut script = Script::default();
    for Tick {
        task,
        time_ms,
        waker,
        samples,
        wait,
    } in ticks
    {
        let time_us = time_ms * 1000;
        script
            .waking(0, time_us, IDLE, task, waker)
            .switch(0, time_us + 10, IDLE, "R", task, &[]);
        for (event, frames) in samples {
            script.event(task, 0, time_us + 20, event, &frames);
        }
        script.switch(0, time_us + 60, task, "S", IDLE, wait);
    }
    script.0
}

fn first(ticks: &[Vec<Tick>]) -> Value {
    summary_of(trace(ticks))["findings"][0].clone()
}

#[track_caller]
fn assert_says(finding: &Value, words: &str) {
    assert!(
        finding["text"].as_str().unwrap().contains(words),
        "{finding:#}"
    );
}

fn callbacks(finding: &Value) -> Vec<(&str, f64)> {
    let all = finding["callbacks"].as_array().unwrap().iter();
    all.map(|one| {
        (
            one["function"].as_str().unwrap(),
            one["period_ms"].as_f64().unwrap(),
        )
    })
    .collect()
}

#[test]
fn a_few_samples_or_those_of_one_moment_name_nothing() {
    for sampled in [&[3, 40][..], &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]] {
        let mut all = ticks(APP, every(100, 0), IN_LIBUV);
        for &index in sampled {
            all[index]
                .samples
                .push((CLOCK, from_timer(&["app_drop_privileges"])));
        }
        let finding = first(&[all]);
        assert_says(
            &finding,
            "every 100 ms on a timer, in uv__io_poll, an event loop whose callback was not seen",
        );
        assert_eq!(finding["code"], Value::Null);
    }
}

#[test]
fn a_slow_callback_is_not_named_for_a_fast_timer() {
    let slow = seen(
        ticks(APP, every(500, 5), IN_LIBUV),
        SYSTEM_CALL,
        &from_timer(&["app_save"]),
    );
    let finding = first(&[ticks(APP, every(20, 0), IN_LIBUV), slow]);
    assert_eq!(callbacks(&finding), []);
}

#[test]
fn each_timer_of_a_loop_has_its_row_and_rate_and_a_hook_has_none() {
    let timer = |name, period_ms, phase_ms| {
        let own = seen(
            ticks(APP, every(period_ms, phase_ms), IN_LIBUV),
            SYSTEM_CALL,
            &from_timer(&[name]),
        );
        seen(
            own,
            SYSTEM_CALL,
            &["app_before_sleep", "uv_run@/opt/app", "app_main"],
        )
    };
    let all = [
        timer("app_reap", 100, 7),
        timer("app_flush", 25, 0),
        timer("app_ping", 100, 40),
    ];
    let finding = first(&all);
    assert_eq!(
        callbacks(&finding),
        [
            ("app_flush", 25.0),
            ("app_ping", 100.0),
            ("app_reap", 100.0)
        ]
    );
    assert_says(
        &finding,
        "to run app_flush every 25 ms, app_ping every 100 ms and app_reap every 100 ms",
    );
    let picture = report_on(trace(&all), &["dot"]);
    for words in [
        "app_flush",
        "app_ping",
        "app_reap",
        "every 25 ms",
        "every 100 ms",
        "40.0/s",
        "10.1/s",
    ] {
        assert!(picture.contains(words), "{words} in {picture}");
    }
    let calls = report_on(
        trace(&all),
        &["dot", "--graph", "calls", "--nodecount", "4"],
    );
    assert!(calls.contains("app_flush"), "{calls}");
}

#[test]
fn a_goroutine_that_stays_in_the_schedulers_stack_keeps_its_own_period() {
    const fn parked(goroutine: &'static str) -> [&'static str; 4] {
        [
            "runtime.findRunnable@/opt/app",
            "runtime.mcall@/opt/app",
            "runtime.selectgo@/opt/app",
            goroutine,
        ]
    }
    const AFTER: [[&str; 4]; 2] = [parked("main.commit@/opt/app"), parked("main.sync@/opt/app")];
    // Each run starts on top of the other goroutine.
    let ticker = |this: usize, phase_ms| {
        seen(
            ticks(APP, every(100, phase_ms), &AFTER[this]),
            SYSTEM_CALL,
            &AFTER[1 - this],
        )
    };
    let finding = first(&[ticker(0, 0), ticker(1, 30)]);
    assert_eq!(
        callbacks(&finding),
        [("main.commit", 100.0), ("main.sync", 100.0)]
    );
    assert_eq!(finding["callbacks"][0]["rate"], 10.0);
}

#[test]
fn a_librarys_own_timer_is_named_where_the_user_has_none() {
    let polling = from_timer(&["uv_fs_stat@/usr/bin/node", "timer_cb@/usr/bin/node"]);
    let polling: Vec<_> = polling
        .into_iter()
        .filter(|&frame| frame != "app_main")
        .collect();
    let file = |phase_ms| {
        seen(
            ticks(APP, every(100, phase_ms), &IN_LIBUV[..3]),
            SYSTEM_CALL,
            &polling,
        )
    };
    let finding = first(&[file(0), file(13), file(60)]);
    assert_says(
        &finding,
        "every 100 ms on a timer, to run timer_cb of libuv's file polling (fs.watchFile in Node)",
    );
    assert_says(&finding, "inotify");
}

#[test]
fn the_place_is_outside_the_helpers_that_processes_share() {
    let writer = &[
        "ep_poll",
        "app_WaitSet",
        "app_WaitLatch",
        "app_WriterMain",
        "app_main",
    ];
    let wal = &[
        "ep_poll",
        "app_WaitSet",
        "app_WaitLatch",
        "app_WalMain",
        "app_main",
    ];
    let finding = first(&[
        ticks(APP, every(200, 0), writer),
        ticks(("app", 8), every(1000, 50), wal),
    ]);
    assert_eq!(finding["function"], "app_WriterMain");
    assert_says(&finding, "in app_WriterMain through app_WaitLatch");
}

#[test]
fn a_timers_signal_and_two_timeouts_in_turn_are_told() {
    let mut alarms = ticks(APP, every(100, 0), &["ep_poll", "app_events"]);
    let sender = &[
        "complete_signal",
        "it_real_fn",
        "hrtimer_interrupt",
        "asm_sysvec_apic_timer_interrupt",
    ];
    alarms.iter_mut().for_each(|tick| tick.waker = sender);
    let finding = first(&[alarms]);
    assert_eq!(finding["trigger"], "signal");
    assert_says(&finding, "every 100 ms on SIGALRM");

    let blink = |phase_ms| ticks(APP, every(600, phase_ms), &["do_sys_poll", "app_blink"]);
    let finding = first(&[blink(0), blink(400)]);
    assert_says(&finding, "after 400 ms and 200 ms in turn");
    assert_eq!(finding["period_ms"], 600.0);
}

#[test]
fn an_interpreter_gives_its_system_call_and_no_function_of_its_own() {
    for (wait, language) in [
        (
            &["__x64_sys_pselect6", "Perl_pp_sselect@/usr/bin/perl"],
            "Perl",
        ),
        (&["__x64_sys_pselect6", "zif_usleep@/usr/bin/php8.2"], "PHP"),
    ] {
        let finding = first(&[ticks(APP, every(50, 0), wait)]);
        assert_says(
            &finding,
            "every 50 ms on a timer, in the system call pselect6",
        );
        assert_says(&finding, &format!("Its {language} frames cannot be named."));
        assert_eq!(finding["code"], Value::Null);
    }
}

#[test]
fn a_sleep_in_a_loops_library_is_no_loop() {
    let wait = &[
        "do_nanosleep",
        "g_usleep@/usr/lib/libglib-2.0.so.0",
        "app_poll",
        "app_main",
    ];
    let all = [ticks(APP, every(50, 0), wait)];
    assert_eq!(first(&all)["function"], "app_poll");
    assert!(report_on(trace(&all), &["folded"]).contains(";app_poll 99\n"));
}

#[test]
fn a_timeout_on_a_condition_gets_its_cure_only_if_nothing_comes_of_it() {
    let wait = &[
        "futex_wait",
        "pthread_cond_timedwait@/lib/libc.so.6",
        "app_tick",
    ];
    let worker = ("worker", 8);
    let cure = |wakes_worker: bool| {
        let mut script = Script::default();
        for time_us in (0..30).map(|round| round * 50_000) {
            script.waking(0, time_us, IDLE, APP, TIMER).switch(
                0,
                time_us + 10,
                IDLE,
                "R",
                APP,
                &[],
            );
            if wakes_worker {
                script
                    .waking(0, time_us + 20, APP, worker, &["app_tick"])
                    .switch(1, time_us + 30, IDLE, "R", worker, &[]);
                script.switch(1, time_us + 40, worker, "S", IDLE, &["app_work"]);
            }
            script.switch(0, time_us + 60, APP, "S", IDLE, wait);
        }
        summary_of(&script.0)["findings"][0]["cure"].is_string()
    };
    assert_eq!([cure(false), cure(true)], [true, false]);
}

#[test]
fn a_heavy_cause_does_not_follow_a_light_one() {
    let first_function = |reads_until_ms: u64| {
        let mut reads = ticks(
            APP,
            (0..reads_until_ms).step_by(2),
            &["io_schedule", "app_read"],
        );
        reads
            .iter_mut()
            .for_each(|tick| tick.waker = &["blk_mq_end_request", "asm_common_interrupt"]);
        let text = trace(&[reads, ticks(("poller", 9), every(200, 1), &["app_poll"])]);
        summary_of(text.replace("9/9", "7/9"))["findings"][0]["function"].clone()
    };
    // A brief burst, as at a start, is no match for a timer that goes on.
    assert_eq!(
        [200, 1000, 5000].map(first_function),
        ["app_poll", "app_read", "app_read"]
    );
}

/// `app` wakes every 50 ms, and finds `hog` on its CPU from this time on.
fn beside_a_hog(from_ms: u64) -> String {
    let hog = ("hog", 5);
    let mut script = Script::default();
    for time_ms in every(50, 0) {
        let time_us = time_ms * 1000;
        let other = if time_ms >= from_ms { hog } else { IDLE };
        let next = if time_ms + 50 >= from_ms { hog } else { IDLE };
        script.waking(0, time_us, other, APP, TIMER).switch(
            0,
            time_us + 10,
            other,
            "R",
            APP,
            &["app_spin"],
        );
        script.switch(0, time_us + 60, APP, "S", next, &["app_poll"]);
        script
            .switch(1, time_us + 100, IDLE, "R", ("other", 6), &[])
            .switch(1, time_us + 110, ("other", 6), "S", IDLE, &[]);
    }
    script.0
}

#[test]
fn a_busy_machine_still_gives_the_answer_and_says_what_it_counts() {
    for (from_ms, idle_wakeups) in [(0, 0), (500, 10)] {
        let report = |arguments: &[&str]| {
            report_on(beside_a_hog(from_ms), &[arguments, &["-p", "app"]].concat())
        };
        let summary: Value = serde_json::from_str(&report(&["summary", "--json"])).unwrap();
        assert!(
            first_finding(&summary).starts_with("app wakes every 50 ms on a timer, in app_poll"),
            "{summary:#}"
        );
        assert!(
            first_finding(&summary).contains("Steady") && warns(&summary, "count all 100 wakeups"),
            "{summary:#}"
        );
        assert_eq!(
            [&summary["idle_wakeups"], &summary["counted_wakeups"]],
            [&json!(idle_wakeups), &json!(100)]
        );
        assert!(report(&["summary"]).starts_with("1. 100%"));
        assert!(report(&["dot"]).contains("(100 in 4.95 s)"));
        let idle: Value =
            serde_json::from_str(&report(&["summary", "--json", "--idle-only"])).unwrap();
        assert_eq!(idle["counted_wakeups"], idle_wakeups);
    }
}

#[test]
fn a_thread_that_waits_for_work_does_not_lead_the_waits() {
    let mut script = Script::default();
    let waits: [(Task<'_>, u64, &[&str]); 3] = [
        (("backend", 11), 900_000, &["ep_poll", "app_read_command"]),
        (
            ("worker", 12),
            600_000,
            &[
                "futex_wait",
                "pthread_cond_wait@/lib/libc.so.6",
                "app_next_job",
            ],
        ),
        (
            ("ui", 13),
            30_000,
            &[
                "futex_wait",
                "pthread_mutex_lock@/lib/libc.so.6",
                "app_save",
            ],
        ),
    ];
    for (cpu, (task, _, wait)) in (1..).zip(waits) {
        script
            .switch(cpu, 0, IDLE, "R", task, &[])
            .switch(cpu, 0, task, "S", IDLE, wait);
    }
    script.switch(0, 0, IDLE, "R", APP, &[]);
    for (cpu, (task, end_us, _)) in (1..4).zip(waits).rev() {
        script.waking(0, end_us, APP, task, &["app_give"]).switch(
            cpu,
            end_us,
            IDLE,
            "R",
            task,
            &[],
        );
    }
    let asleep = |arguments: &[&str]| {
        let report: Value = serde_json::from_str(&report_on(
            &script.0,
            &[&["waits", "--json"], arguments].concat(),
        ))
        .unwrap();
        let longest = report["longest"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|wait| wait["kind"] == "asleep");
        longest
            .map(|wait| wait["name"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(asleep(&[]), ["ui", "worker"]);
    assert_eq!(asleep(&["--all-waits"]), ["backend", "worker", "ui"]);
}
