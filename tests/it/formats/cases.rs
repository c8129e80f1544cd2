//! The small traces in `fixtures/cases/traces`, each of which is easy to misread.

use serde_json::{Value, json};

use crate::support::traces::{
    METRONOME, case, first_finding, fixture_summary, gunzipped, thread, warns,
};
use crate::support::{json, run, wakegraph};

fn with_symbols(report: &[&str], name: &str) -> String {
    let kallsyms = case(if name.starts_with("arm64") {
        "arm64.kallsyms"
    } else {
        "x86.kallsyms"
    });
    run(&[report, &[&case(name), "--kallsyms", &kallsyms]].concat())
}

fn summary(name: &str, options: &[&str]) -> Value {
    serde_json::from_str(&with_symbols(
        &[&["summary", "--json"], options].concat(),
        name,
    ))
    .unwrap()
}

fn fails_check(name: &str, options: &[&str]) -> bool {
    let mut check = wakegraph(&[&["check", &case(name), "--max-rate", "50"], options].concat());
    check.output().unwrap().status.code() == Some(1)
}

/// The share that `top` prints for a function's own samples.
fn flat_share(name: &str, function: &str) -> String {
    let top = with_symbols(&["top"], name);
    let row = top
        .lines()
        .find(|row| row.ends_with(&format!("  {function}")));
    row.unwrap_or_else(|| panic!("{top}"))
        .split_whitespace()
        .nth(1)
        .unwrap()
        .to_owned()
}

#[test]
fn a_sample_weighs_its_period_and_is_counted_too() {
    assert_eq!(flat_share("periods.txt", "real_work"), "99.10%");
    assert!(
        with_symbols(&["folded", "--sample-index=samples"], "periods.txt").contains("warm_up 9\n")
    );
}

#[test]
fn interrupt_work_on_an_idle_cpu_is_sampled_under_an_interrupt() {
    assert_eq!(
        flat_share("softirq-in-idle.txt", "demo_rx_tasklet"),
        "90.00%"
    );
    assert!(with_symbols(&["folded"], "softirq-in-idle.txt").starts_with("interrupt;"));
}

#[test]
fn any_sampled_event_is_a_profile() {
    assert!(run(&[&case("cache-misses.txt")]).contains("Type: cache-misses\n"));
    assert!(with_symbols(&["folded"], "cache-misses.txt").ends_with(";main;scan 3000\n"));
    assert!(with_symbols(&["folded"], "no-time.txt").ends_with(";main;compute 3\n"));
    assert_eq!(flat_share("pmu-cycles.data.gz", "poll_for_work"), "100%");
}

#[test]
fn folded_lines_with_two_counts_are_a_diff() {
    assert_eq!(
        run(&["folded", &case("two-counts.folded")]),
        "main;a 5\nmain;b -5\n"
    );
    for names in [
        "Worker 2;run 1 5\nWorker 2 3\n",
        "main;job 1 5\nmain;job 2 3\n",
        "app;thread 724 5\n",
    ] {
        let mut lines: Vec<_> = names.split_inclusive('\n').collect();
        lines.sort();
        assert_eq!(
            crate::support::traces::report_on(names, &["folded"]),
            lines.concat()
        );
    }
}

#[test]
fn concatenated_gzipped_profiles_are_merged() {
    let counts =
        crate::support::traces::parse_folded(&run(&["folded", &case("concatenated.pb.gz")]));
    let leaves: Vec<_> = counts
        .iter()
        .map(|(stack, &count)| (stack.rsplit(';').next().unwrap(), count))
        .collect();
    assert_eq!(leaves, [("a", 3), ("b", 5)]);
}

#[test]
fn perfs_own_switch_records_are_context_switches() {
    let summary = summary("switch-events.txt", &[]);
    assert_eq!(
        [&summary["idle_wakeups"], &summary["context_switches"]],
        [20, 20]
    );
    assert_eq!(thread(&summary, 700)["name"], "sleeper");
}

#[test]
fn the_window_is_the_span_in_which_the_scheduler_was_traced() {
    for (name, rate) in [
        ("off-cpu-time.txt.gz", 105.0),
        ("late-switches.etl.gz", 100.0),
    ] {
        let summary = summary(name, &[]);
        assert_eq!(summary["rate"].as_f64().unwrap().round(), rate);
        assert_eq!(
            warns(&summary, "Rates are over that span"),
            name.starts_with("late")
        );
        assert!(fails_check(name, &[]));
    }
    let off_cpu = with_symbols(
        &["top", "--sample-index=offcpu-time"],
        "off-cpu-time.txt.gz",
    );
    assert!(off_cpu.contains("of 190ms total"), "{off_cpu}");
}

#[test]
fn a_swapped_out_thread_is_woken_by_its_first_ready_event() {
    let summary = summary("swapped-out.etl.gz", &["-p", "app.exe"]);
    assert_eq!(summary["wakers"], json!({"DPC": summary["idle_wakeups"]}));
    assert!(summary["threads"][0]["max_ready_us"] == 40.0, "{summary:#}");
}

#[test]
fn a_system_call_through_fred_is_no_interrupt() {
    let summary = summary("fred.txt.gz", &[]);
    assert_eq!(summary["by_interrupt"], 296);
    assert_eq!(summary["wakers"], fixture_summary(METRONOME, &[])["wakers"]);
    assert!(run(&["chains", &case("fred.txt.gz")]).contains("ui producer → relay → consumer"));
}

#[test]
fn a_timer_that_a_kernel_thread_runs_is_a_timer() {
    for (name, program, function) in [
        ("ktimers.txt.gz", "sleeper", "wait_here"),
        ("preempt-rt.data.gz", "poller", "poll_for_work"),
    ] {
        let summary = summary(name, &[]);
        let text = first_finding(&summary);
        assert!(
            text.starts_with(&format!(
                "{program} wakes every 10 ms on a timer, in {function}"
            )),
            "{text}"
        );
        assert!(fails_check(name, &["-p", program]));
    }
}

#[test]
fn a_wake_of_a_running_thread_is_not_paired_with_its_preemption() {
    let summary = summary("woken-while-running.data.gz", &["--all-wakeups"]);
    assert!(summary["wakers"].get("waker").is_none(), "{summary:#}");
    assert!(!summary.to_string().contains("ready_delay"));
}

#[test]
fn deferred_user_stacks_are_joined_to_their_samples() {
    for name in ["plain.data.gz", "deferred.data.gz"] {
        assert_eq!(
            summary(name, &[])["findings"][0]["function"],
            "poll_for_work"
        );
    }
    let [plain, deferred] =
        ["plain.data.gz", "deferred.data.gz"].map(|name| with_symbols(&["folded"], name));
    assert_eq!(plain, deferred);
}

#[test]
fn a_kernel_module_below_the_kernel_has_its_names() {
    let wakers = with_symbols(&["folded", "--side", "waker"], "arm64-module.data.gz");
    assert!(wakers.contains(";nvme_irq "), "{wakers}");
}

#[test]
fn a_process_is_not_named_after_anonymous_memory() {
    assert!(
        !json(&["processes", "--json", &case("anon-frame.txt.gz")])
            .to_string()
            .contains("anon")
    );
}

#[test]
fn short_lived_processes_are_one_finding_that_names_their_starter() {
    let summary = summary("short-lived.txt.gz", &[]);
    assert_eq!(
        first_finding(&summary),
        "job runs as 99 short-lived processes, which cause 200 wakeups. sleeper starts them about \
         100 times a second, in spawn. Steady; 71 ms of CPU a second."
    );
    assert_eq!(summary["findings"][0]["function"], "spawn");
}

#[test]
fn one_profile_in_several_gzip_members_is_not_taken_for_several() {
    let whole = gunzipped("profiles/go-heap.pb.gz");
    let mut packed = Vec::new();
    for part in whole.chunks(97) {
        let mut member = flate2::read::GzEncoder::new(part, flate2::Compression::fast());
        std::io::copy(&mut member, &mut packed).unwrap();
    }
    assert_eq!(
        crate::support::traces::report_on(packed, &["top"]),
        crate::support::traces::report_on(whole, &["top"])
    );
}
