//! perf.data files: real ones damaged as they get damaged, and made ones for what no fixture has.

use serde_json::json;

use super::{fixture_summary, gunzipped, report_on, summary_of, thread, warns};
use crate::support::{Scratch, fixture, json};

const METRONOME_DATA: &str = "linux/metronome.perf.data.gz";
const SWITCH: u64 = 300;
const WAKING: u64 = 700;
const TEXT: u64 = 0xffff_ffff_8100_0000;
const SOFTIRQ: u8 = 0x10;

fn words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn record(kind: u32, body: &[u8]) -> Vec<u8> {
    let size = 8 + body.len().next_multiple_of(8);
    let mut record = [&words(&[u64::from(kind) | (size as u64) << 48]), body].concat();
    record.resize(size, 0);
    record
}

/// A file in pipe mode from a kernel whose tracepoints have one more common field than usual.
fn pipe(records: &[Vec<u8>]) -> Vec<u8> {
    let field = |declaration: &str, offset: u32, size: u32| {
        format!("\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:0;\n")
    };
    let common = field("unsigned char common_flags", 2, 1)
        + &field("int common_pid", 4, 4)
        + &field("long common_lazy_count", 8, 8);
    let switch = [
        field("char prev_comm[16]", 16, 16),
        field("pid_t prev_pid", 32, 4),
        field("long prev_state", 40, 8),
        field("char next_comm[16]", 48, 16),
        field("pid_t next_pid", 64, 4),
    ];
    let waking = [field("char comm[16]", 16, 16), field("pid_t pid", 32, 4)];
    let format = |name: &str, id: u64, fields: &[String]| {
        format!(
            "name: {name}\nID: {id}\nformat:\n{common}\n{}\nprint fmt: \"\"\n",
            fields.concat()
        )
    };
    let mut formats = (format("sched_switch", SWITCH, &switch)
        + &format("sched_waking", WAKING, &waking))
        .into_bytes();
    formats.resize(formats.len().next_multiple_of(8), 0);
    // The samples have an identifier, ids, a time, a CPU, a call chain and raw data.
    let attributes = |id| record(64, &words(&[2 | 64 << 32, id, 1, 0x1_04a6, 0, 0, 0, 0, id]));
    let kernel = record(
        1,
        &[
            &words(&[u32::MAX.into(), TEXT, 0x1000, TEXT])[..],
            b"[kernel.kallsyms]_text\0",
        ]
        .concat(),
    );
    [
        b"PERFILE2".to_vec(),
        words(&[16]),
        attributes(SWITCH),
        attributes(WAKING),
        record(66, &words(&[formats.len() as u64])),
        formats,
        kernel,
        records.concat(),
    ]
    .concat()
}

fn task(tid: u64) -> Vec<u8> {
    [
        format!("{:\0<16}", format!("thread{tid}")).into_bytes(),
        words(&[tid]),
    ]
    .concat()
}

/// The sample's own tid is 1000 lower than the tracepoint's, as in a container.
fn sample(
    id: u64,
    cpu: u64,
    time_us: u64,
    tid: u64,
    flags: u8,
    chain: &[u64],
    fields: &[u8],
) -> Vec<u8> {
    let inside = tid.saturating_sub(1000);
    let raw = [&words(&[u64::from(flags) << 16 | tid << 32, 0]), fields].concat();
    let head = words(&[
        id,
        inside | inside << 32,
        1_000_000_000 + time_us * 1000,
        cpu,
        chain.len() as u64,
    ]);
    record(
        9,
        &[
            &head[..],
            &words(chain),
            &(raw.len() as u32).to_le_bytes(),
            &raw,
        ]
        .concat(),
    )
}

fn switch(cpu: u64, time_us: u64, from: u64, to: u64) -> Vec<u8> {
    sample(
        SWITCH,
        cpu,
        time_us,
        from,
        0,
        &[],
        &[task(from), words(&[1]), task(to)].concat(),
    )
}

fn waking(cpu: u64, time_us: u64, by: u64, flags: u8, chain: &[u64], woken: u64) -> Vec<u8> {
    sample(WAKING, cpu, time_us, by, flags, chain, &task(woken))
}

/// CPU 0's records come a round before the ready event that CPU 1 logged between them.
fn one_wakeup() -> Vec<Vec<u8>> {
    vec![
        switch(0, 0, 1007, 0),
        switch(0, 30, 0, 1007),
        record(68, &[]),
        waking(1, 20, 1005, 0, &[], 1007),
        record(68, &[]),
    ]
}

fn assert_one_wakeup(file: &[u8]) {
    let summary = summary_of(file);
    let woken = thread(&summary, 1007);
    assert_eq!(
        [&summary["wakers"], &woken["pid"], &woken["avg_ready_us"]],
        [&json!({"thread1005": 1}), &json!(7), &json!(10.0)]
    );
}

#[test]
fn offsets_come_from_the_file_and_threads_pair_up_in_a_container() {
    let named = waking(0, 1, 1007, 0, &[], 1005);
    assert_one_wakeup(&pipe(&[vec![named], one_wakeup()].concat()));
}

#[test]
fn the_newer_compressed_record_is_read() {
    let plain = [waking(0, 1, 1007, 0, &[], 1005), one_wakeup().concat()].concat();
    // One raw block in a frame that never ends, split between two records.
    let stream = [
        &b"\x28\xb5\x2f\xfd\x00\x48"[..],
        &((plain.len() as u32) << 3).to_le_bytes()[..3],
        &plain,
    ]
    .concat();
    let records: Vec<_> = stream
        .chunks(301)
        .map(|part| record(83, &[&words(&[part.len() as u64]), part].concat()))
        .collect();
    assert_one_wakeup(&pipe(&records));
}

#[test]
fn events_that_are_described_again_and_again_count_as_damage() {
    let described = record(64, &words(&[2 | 64 << 32, 9, 1, 0x1_04a6, 0, 0, 0, 0, 9]));
    let file = pipe(&[
        [described, waking(0, 1, 1007, 0, &[], 1005)]
            .concat()
            .repeat(100),
        one_wakeup().concat(),
    ]);
    assert_one_wakeup(&file);
    assert!(warns(&summary_of(file), "36 damaged records"));
}

#[test]
fn nothing_is_paired_across_lost_records() {
    let round = || record(68, &[]);
    let records = [
        waking(1, 20, 1005, 0, &[], 1007),
        round(),
        round(),
        record(2, &words(&[SWITCH, 12])),
        switch(0, 30, 0, 1007),
    ];
    let summary = summary_of(pipe(&records));
    assert_eq!(
        [&summary["lost_events"], &summary["wakers"]],
        [&json!(12), &json!({"Unknown": 1})]
    );
    assert!(report_on(pipe(&records), &["top"]).contains("lost 12 events"));
}

#[test]
fn a_softirq_is_a_threads_doing_only_if_kernel_symbols_show_no_interrupt() {
    let scratch = Scratch::new();
    let names = [
        "_text",
        "net_rx_action",
        "do_softirq",
        "asm_common_interrupt",
        "_etext",
    ];
    let kallsyms: String = (0..)
        .zip(names)
        .map(|(place, name)| format!("{:x} T {name}\n", TEXT + place * 0x100))
        .collect();
    let kallsyms = scratch.write("kallsyms", kallsyms);
    for (outer, options, by_interrupt) in [
        (0x210, &["--kallsyms", &kallsyms][..], 0),
        (0x310, &["--kallsyms", &kallsyms], 1),
        (0x210, &["--symbolize", "none"], 1),
    ] {
        let trace = scratch.write(
            "trace",
            pipe(&[
                waking(1, 20, 1005, SOFTIRQ, &[TEXT + 0x110, TEXT + outer], 1007),
                switch(0, 30, 0, 1007),
            ]),
        );
        assert_eq!(
            json(&[&["summary", "--json", &trace], options].concat())["by_interrupt"],
            by_interrupt
        );
    }
}

#[test]
fn a_killed_recording_is_analysed_with_a_warning() {
    let mut file = gunzipped(METRONOME_DATA);
    let word = |offset: usize| u64::from_le_bytes(file[offset..][..8].try_into().unwrap()) as usize;
    let data_end = word(40) + word(48);
    file.truncate(data_end);
    file[48..56].fill(0);
    let killed = summary_of(&file);
    let whole = fixture_summary(METRONOME_DATA, &[]);
    assert_eq!(
        [&killed["threads"], &killed["c_states"]],
        [&whole["threads"], &whole["c_states"]]
    );
    assert!(warns(&killed, "perf was killed"));
}

#[test]
fn a_cut_recording_is_analysed_with_a_warning() {
    let zstd = std::fs::read(fixture("linux/metronome-zstd.perf.data")).unwrap();
    for (file, all) in [
        (gunzipped(METRONOME_DATA), 371),
        (gunzipped("linux/metronome-pipe.perf.data.gz"), 200),
        (zstd, 186),
    ] {
        let summary = summary_of(&file[..file.len() * 3 / 5 + 3]);
        assert!(
            (1..all).contains(&summary["idle_wakeups"].as_u64().unwrap()) && warns(&summary, "cut"),
            "{summary}"
        );
    }
}
