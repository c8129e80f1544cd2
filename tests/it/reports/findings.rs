//! Each sentence of a finding is true of its trace.

use serde_json::{Value, json};

use crate::support::etl_builder::{AT_START, Etl};
use crate::support::script_builder::{IDLE, Script, TIMER};
use crate::support::traces::report_on;
use crate::support::traces::{MADE_DESKTOP, METRONOME, first_finding, summary_of, thread, warns};
use crate::support::{corpus, fixture, json, run};

fn findings(summary: &Value) -> impl Iterator<Item = &str> {
    summary["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["text"].as_str().unwrap())
}

#[test]
fn a_timers_rate_leaves_out_the_wakeups_that_come_back() {
    let desktop = fixture("linux/desktop.perf-script.txt.gz");
    let summary = json(&["summary", "--json", &desktop]);
    assert_eq!(thread(&summary, 293)["by_interrupt"], 31);
    assert!(
        first_finding(&summary).contains("about 3 times a second on a timer"),
        "{summary:#}"
    );
    assert!(findings(&summary).any(|text| text.contains("about once a second on a timer")));
    let origins = json(&["chains", "--json", &desktop]);
    let origins = origins["origins"].as_array().unwrap().iter();
    let by_interrupt = origins
        .filter(|origin| !["unknown", "preemption"].contains(&origin["source"].as_str().unwrap()));
    assert_eq!(
        summary["by_interrupt"],
        by_interrupt
            .map(|origin| origin["direct_wakeups"].as_u64().unwrap())
            .sum::<u64>()
    );
}

#[test]
fn short_lived_processes_are_counted_also_when_they_wake_no_cpu() {
    let shell = ("shell", 5);
    let hog = ("hog", 7);
    let mut script = Script::default();
    for round in 0..12 {
        let job = ("job", 100 + round);
        let time_us = u64::from(round) * 100_000;
        let start = format!(
            "sched:sched_wakeup_new: comm=job pid={} prio=120 target_cpu=000",
            job.1
        );
        let meanwhile = if round % 4 == 0 { hog } else { IDLE };
        script
            .event(shell, 0, time_us, &start, &[])
            .switch(0, time_us + 10, shell, "S", job, &[])
            .switch(0, time_us + 20, job, "S", meanwhile, &[])
            .waking(0, time_us + 5_000, meanwhile, job, TIMER)
            .switch(0, time_us + 5_010, meanwhile, "R", job, &[])
            .switch(0, time_us + 5_020, job, "X", shell, &[]);
    }
    let summary =
        serde_json::from_str(&report_on(&script.0, &["summary", "--json", "--idle-only"])).unwrap();
    assert!(
        first_finding(&summary)
            .starts_with("job runs as 12 short-lived processes, which cause 9 wakeups."),
        "{summary:#}"
    );
}

#[test]
fn the_stacks_of_cpu_samples_are_not_denied() {
    let app = ("app", 7);
    let mut script = Script::default();
    script
        .waking(0, 0, IDLE, app, &[])
        .switch(0, 10, IDLE, "R", app, &[])
        .switch(0, 500, app, "S", IDLE, &[]);
    assert!(warns(&summary_of(&script.0), "The trace has no stacks"));
    script.event(app, 1, 900, "1000 cpu-clock:", &["app_work", "app_main"]);
    assert!(warns(
        &summary_of(&script.0),
        "Apart from its CPU samples, the trace has no stacks"
    ));
}

#[test]
fn cpu_samples_do_not_qualify_a_lack_of_ready_events() {
    let app = ("app", 7);
    let mut script = Script::default();
    script
        .switch(0, 10, IDLE, "R", app, &[])
        .event(app, 0, 200, "1000 cpu-clock:", &["app_work", "app_main"])
        .switch(0, 500, app, "S", IDLE, &["__schedule", "app_main"]);
    assert!(warns(
        &summary_of(&script.0),
        "The trace has no ready events, so"
    ));
}

#[test]
fn a_preempted_thread_is_not_said_to_wake() {
    let hog = ("hog", 7);
    let mut script = Script::default();
    for round in 0..40 {
        let cpu = round % 2;
        let time_us = u64::from(round) * 10_000;
        script.switch(cpu, time_us, IDLE, "R", hog, &[]);
        script.switch(cpu, time_us + 9_000, hog, "R", ("urgent", 8), &[]);
        script.switch(cpu, time_us + 9_500, ("urgent", 8), "S", IDLE, &[]);
    }
    let summary = summary_of(&script.0);
    assert!(
        first_finding(&summary).starts_with("hog is preempted"),
        "{summary:#}"
    );
    assert_eq!(summary["findings"][0]["kind"], "preempted");
}

#[test]
fn work_on_the_way_back_from_an_interrupt_is_the_threads_own() {
    let on_the_way_back = [
        "try_to_wake_up",
        "task_work_run",
        "irqentry_exit_to_user_mode",
        "asm_sysvec_apic_timer_interrupt",
    ];
    let interrupted_there = [TIMER, &on_the_way_back[1..]].concat();
    for (frames, waker) in [
        (&on_the_way_back[..], "busy"),
        (&interrupted_there, "interrupt"),
    ] {
        let mut script = Script::default();
        script.waking(1, 0, ("busy", 8), ("app", 7), frames).switch(
            0,
            10,
            IDLE,
            "R",
            ("app", 7),
            &[],
        );
        assert_eq!(summary_of(&script.0)["wakers"], json!({waker: 1}));
    }
}

#[test]
fn a_burst_is_not_told_as_a_rate() {
    let mut script = Script::default();
    script.nap(0, ("early", 8));
    let mut random = crate::support::random::Random(1);
    for round in 0..200 {
        script.nap(
            9_000_000 + round * 5_000 + random.below(4_900) as u64,
            ("app", 7),
        );
    }
    let summary = summary_of(&script.0);
    assert!(
        first_finding(&summary).starts_with("app wakes 200 times in one burst in the last 99"),
        "{summary:#}"
    );
}

#[test]
fn a_process_without_a_name_is_one_process_with_few_stacks_and_missing_switches() {
    let mut etl = Etl::new();
    etl.thread(AT_START, 44, 1, "first")
        .thread(AT_START, 44, 2, "second");
    etl.image(AT_START, 44, 0x1000, 0x1000, r"C:\lib.dll");
    for round in 1..=40 {
        let tid = 1 + u32::from(round % 4 == 0);
        etl.at(0, round * 1_000).switch(0, tid);
        if round == 1 {
            etl.stack(1_000, 44, tid, &[0x1234]);
        }
        if round != 20 {
            etl.at(0, round * 1_000 + 10).switch(tid, 0);
        }
    }
    let file = etl.finish();
    let summary = summary_of(&file);
    assert!(
        first_finding(&summary).starts_with("first (pid 44) "),
        "{summary:#}"
    );
    assert!(first_finding(&summary).ends_with("The trace lacks its process's name."));
    assert_eq!(summary["findings"][0]["function"], Value::Null);
    assert!(
        warns(&summary, "39 of 40 wakeups have no stack")
            && warns(&summary, "1 of 79 do not follow on")
    );
    assert!(
        crate::support::traces::report_on(&file, &["folded"])
            .lines()
            .all(|line| line.starts_with("process pid 44;"))
    );
    assert!(
        crate::support::traces::report_on(&file, &["html"])
            .contains("in pid 44, whose name is not in the trace")
    );
}

#[test]
fn each_trace_of_a_merge_keeps_its_system() {
    let [linux, windows] = [METRONOME, MADE_DESKTOP].map(fixture);
    for inputs in [[&linux, &windows], [&windows, &linux]] {
        let wakers = &json(&["summary", "--json", inputs[0], inputs[1]])["wakers"];
        assert_eq!([&wakers["interrupt"], &wakers["DPC"]], [296, 628]);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_windows_11_trace_says_what_it_lacks() {
    let trace = corpus("traces/windows/win11-filtrace-cswitch.etl.gz");
    let summary = json(&["summary", "--json", &trace]);
    let expected: Value = serde_json::from_slice(
        &std::fs::read(corpus(
            "traces/windows/expected/win11-filtrace-cswitch.json",
        ))
        .unwrap(),
    )
    .unwrap();
    assert_eq!(
        [&summary["idle_wakeups"], &summary["c_states"]],
        [&json!(650), &expected["previous_cstate"]]
    );
    for theirs in expected["by_thread"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|theirs| theirs["idle_wakeups"] != 0)
    {
        let ours = thread(&summary, theirs["tid"].as_u64().unwrap());
        for key in ["pid", "idle_wakeups", "context_switches"] {
            assert_eq!(ours[key], theirs[key], "{theirs}");
        }
    }
    assert!(first_finding(&summary).contains("pid 9144"));
    assert!(warns(&summary, "330 of 650 wakeups have no stack") && warns(&summary, "564 of 2,975"));
    assert!(findings(&summary).all(|text| !text.contains("Tiered") || !text.contains(" in ntdll")));
    assert!(
        run(&["html", &trace]).contains("78.5% of these wakeups, 77.1 a second, are in pid 9144")
    );

    let folded = crate::support::traces::parse_folded(&run(&["folded", &trace, "--frames=all"]));
    let mut roots: Vec<_> = folded
        .keys()
        .map(|stack| stack.split(';').next().unwrap())
        .collect();
    roots.dedup();
    assert_eq!(roots.len(), 3, "{roots:?}");
    let count = |stack: &Value| -> u64 {
        let frames = stack["frames"].as_array().unwrap().iter().rev();
        let frames: Vec<_> = frames.map(|frame| frame.as_str().unwrap()).collect();
        let same = folded
            .iter()
            .filter(|(stack, _)| stack.splitn(3, ';').nth(2) == Some(&frames.join(";")));
        same.map(|(_, count)| count).sum()
    };
    // The other decoder has 80 and 31.
    let stacks = &expected["top_woken_stacks"];
    assert_eq!([count(&stacks[0]), count(&stacks[1])], [84, 31]);
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_windows_7_recorder_is_a_burst_at_the_end() {
    let summary = json(&[
        "summary",
        "--json",
        &corpus("traces/windows/win7-ppt-cswitch.zip"),
    ]);
    let text = first_finding(&summary);
    assert!(
        text.contains("1,954 times in one burst in the last")
            && text.ends_with("recorder of traces."),
        "{text}"
    );
}
