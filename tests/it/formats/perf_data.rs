//! perf.data files: real ones damaged as they get damaged, and made ones for what no fixture has.

use serde_json::json;

use crate::support::traces::{fixture_summary, gunzipped, report_on, summary_of, thread, warns};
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
        [&json!({"pid 5": 1}), &json!(7), &json!(10.0)]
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

#[test]
fn a_killed_recording_is_read_whichever_way_its_tracepoints_are_numbered() {
    let mut file = gunzipped(METRONOME_DATA);
    let word = |file: &[u8], offset: usize| {
        u64::from_le_bytes(file[offset..][..8].try_into().unwrap()) as usize
    };
    let events = word(&file, 24)..word(&file, 24) + word(&file, 32);
    for config in events.step_by(word(&file, 16)).map(|event| event + 8) {
        let reversed = 1000 - word(&file, config) as u64;
        file[config..][..8].copy_from_slice(&reversed.to_le_bytes());
    }
    file.truncate(word(&file, 40) + word(&file, 48));
    file[48..56].fill(0);
    assert_eq!(
        summary_of(&file)["threads"],
        fixture_summary(METRONOME_DATA, &[])["threads"]
    );
}

const USER: u64 = -512i64 as u64;

fn mapping(pid: u64, start: u64, inode: u64, path: &str) -> Vec<u8> {
    record(
        10,
        &[
            &words(&[pid | pid << 32, start, 0x1000, 0x1000, 0, inode, 0, 0])[..],
            path.as_bytes(),
            &[0],
        ]
        .concat(),
    )
}

/// A file of clock samples, each with its ids, its call chain and one register.
fn sampled(records: &[Vec<u8>]) -> Vec<u8> {
    let link_register = 1 << 30;
    let attributes = record(
        64,
        &words(&[
            1 | 96 << 32,
            0,
            1,
            0x1022,
            0,
            0,
            0,
            0,
            0,
            0,
            link_register,
            0,
            1,
        ]),
    );
    [
        b"PERFILE2".to_vec(),
        words(&[16]),
        attributes,
        records.concat(),
    ]
    .concat()
}

fn clock_sample(pid: u64, frames: &[u64], link: u64) -> Vec<u8> {
    record(
        9,
        &words(
            &[
                &[pid | pid << 32, 1 + frames.len() as u64, USER],
                frames,
                &[2, link],
            ]
            .concat(),
        ),
    )
}

#[test]
fn two_files_at_one_path_do_not_share_a_build_id() {
    let build_id = |byte: u8| {
        record(
            67,
            &[&[0xff; 4][..], &[byte; 24], b"/app/server\0"].concat(),
        )
    };
    let samples = |inodes: [u64; 2]| {
        [7, 8]
            .map(|pid| {
                [
                    mapping(pid, 0x5000, inodes[pid as usize - 7], "/app/server"),
                    clock_sample(pid, &[0x5010], 0),
                ]
                .concat()
            })
            .concat()
    };
    let raw = |ids: &[u8], inodes| {
        report_on(
            sampled(&[
                ids.iter().flat_map(|&byte| build_id(byte)).collect(),
                samples(inodes),
            ]),
            &["raw"],
        )
    };
    assert!(raw(&[0xab], [1, 1]).contains("abababab"));
    assert!(raw(&[0xab, 0xab], [1, 2]).contains("abababab"));
    for ids in [&[0xab][..], &[0xcd, 0xab]] {
        let raw = raw(ids, [1, 2]);
        assert!(
            !raw.contains("abababab") && raw.matches("/app/server").count() == 2,
            "{raw}"
        );
    }
}

#[test]
fn on_arm64_a_leafs_caller_is_in_the_link_register_and_signatures_are_taken_off() {
    let scratch = Scratch::new();
    scratch.write(
        "perf-7.map",
        "5000 100 leaf\n5100 100 caller\n5200 100 main\n",
    );
    let arch = record(80, &[&words(&[6])[..], b"\x08\0\0\0aarch64\0"].concat());
    let signed = 0x002a << 48;
    let file = sampled(&[
        arch,
        mapping(7, 0x5000, 0, "//anon"),
        clock_sample(7, &[0x5010, signed | 0x5210], signed | 0x5110),
        // After a call has returned, the register points back into the function itself.
        clock_sample(7, &[0x5120, 0x5210], 0x5110),
        clock_sample(7, &[0x5104, 0x5210], 0x5210),
    ]);
    let folded = crate::support::run(&["folded", &scratch.write("perf.data", file)]);
    let stacks: Vec<_> = folded
        .lines()
        .map(|line| line.split_once(";main;").unwrap().1)
        .collect();
    assert_eq!(stacks, ["caller 2", "caller;leaf 1"]);
}

#[test]
fn a_main_thread_that_renames_itself_does_not_rename_its_program() {
    let name = |misc: u8, name: &str| {
        let mut record = record(
            3,
            &[&words(&[7 | 7 << 32])[..], name.as_bytes(), &[0]].concat(),
        );
        record[5] = misc;
        record
    };
    let file = sampled(&[
        name(0x20, "node"),
        name(0, "MainThread"),
        clock_sample(7, &[0x10], 0),
    ]);
    assert!(report_on(file, &["folded"]).starts_with("process node;thread MainThread;"));
}
