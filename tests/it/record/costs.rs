//! `exits`, `waits` and `check` on programs whose costs are known.

use serde_json::Value;

use super::{Recording, build};
use crate::support::{Scratch, json, tool};

fn costs(scratch: &Scratch, mode: &str) -> Vec<String> {
    [build(scratch, "costs.c"), vec![mode.to_owned()]].concat()
}

fn rows<'a>(report: &'a Value, key: &str) -> &'a [Value] {
    report[key].as_array().unwrap()
}

#[test]
#[ignore = "needs perf, cc and root"]
fn live_exits_are_those_that_perf_prints_and_nearly_all_have_a_cause() {
    let scratch = Scratch::new();
    let trace = Recording::of_command(&scratch, &[], &build(&scratch, "sleep_loop.c")).trace;
    let printed = tool("perf", &["script", "-G", "-F", "event,trace", "-i", &trace]);
    let expected = printed.matches("power:cpu_idle: state=4294967295").count() as u64;

    let exits = json(&["exits", "--json", &trace]);
    let sum = |is_counted: fn(&&Value) -> bool| -> u64 {
        let causes = rows(&exits, "causes").iter().filter(is_counted);
        causes.map(|cause| cause["exits"].as_u64().unwrap()).sum()
    };
    assert!(expected > 150);
    assert_eq!(exits["idle_exits"], expected);
    assert_eq!(sum(|_| true), expected);
    assert!(
        sum(|cause| cause["kind"] == "unknown") * 20 < expected,
        "{exits:#}"
    );
    assert!(
        sum(|cause| cause["name"] == "sleep_loop") >= 75,
        "{exits:#}"
    );
}

#[test]
#[ignore = "needs cc and root"]
fn live_wait_for_a_mutex_is_first_and_names_its_holder() {
    let scratch = Scratch::new();
    let recording = Recording::of_command(&scratch, &[], &costs(&scratch, "mutex"));
    let first = json(&["waits", "--json", &recording.trace])["longest"][0].clone();
    let has = |key, function: &str| rows(&first, key).contains(&function.into());
    assert!(
        (280.0..330.0).contains(&first["duration_ms"].as_f64().unwrap()),
        "{first:#}"
    );
    assert_eq!(first["kind"], "asleep");
    assert!(
        first["by"].as_str().unwrap().starts_with("holder"),
        "{first:#}"
    );
    assert!(
        has("stack", "read_cache") && has("by_stack", "rebuild_cache"),
        "{first:#}"
    );

    let finding = recording.printed.split("\n2.").next().unwrap();
    assert!(
        ["stalls", "read_cache", "rebuild_cache"]
            .iter()
            .all(|word| finding.contains(word)),
        "{finding}"
    );
}

#[test]
#[ignore = "needs cc and root"]
fn live_thread_that_a_real_time_one_starves_is_preempted_by_it() {
    let scratch = Scratch::new();
    let trace = Recording::of_command(&scratch, &[], &costs(&scratch, "starve")).trace;
    let first = json(&["waits", "--json", &trace])["longest"][0].clone();
    assert_eq!(
        [&first["kind"], &first["name"]],
        ["preempted", "costs"],
        "{first:#}"
    );
    assert!(first["duration_ms"].as_f64().unwrap() > 150.0, "{first:#}");
    assert!(
        first["by"].as_str().unwrap().starts_with("mixer"),
        "{first:#}"
    );
}
