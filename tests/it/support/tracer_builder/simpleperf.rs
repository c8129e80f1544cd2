//! Writes what `simpleperf record --trace-offcpu` would of one thread.

const APP: u64 = 0x7000_0000;
const KERNEL: u64 = 0xffff_ff80_0000_0000;
const USER_CONTEXT: u64 = -512_i64 as u64;
/// The thread, the time, the event's id, the period and the call chain.
const SAMPLE_TYPE: u64 = 2 | 4 | 64 | 256 | 32;
const IDS: u64 = 7 << 32 | 7;

fn words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

fn record(kind: u32, flags: u16, body: &[u8]) -> Vec<u8> {
    [
        &kind.to_le_bytes()[..],
        &flags.to_le_bytes(),
        &(8 + body.len() as u16).to_le_bytes(),
        body,
    ]
    .concat()
}

/// Three times over, the thread computes for 1 ms, and waits in `await_frame` for 5 ms.
pub fn off_cpu_recording() -> Vec<u8> {
    let kallsyms = record(
        0x8001,
        0,
        &sized(format!("{KERNEL:x} T do_epoll_wait\n").as_bytes()),
    );
    let (start, end) = kallsyms.split_at(12);
    let map = |ids, start, offset, path: &str| {
        record(
            1,
            0,
            &[
                words(&[ids, start, 1 << 20, offset]),
                format!("{path:\0<24}").into(),
                words(&[IDS, 0, 1]),
            ]
            .concat(),
        )
    };
    let mut data = [
        record(0x8004, 0, start),
        record(0x8004, 0, end),
        record(0x8005, 0, &[]),
        record(0x8006, 0, &words(&[2, 0, 1, 1, 2])),
        map(u32::MAX.into(), KERNEL, 0, "[kernel.kallsyms]"),
        map(IDS, APP, 0x1000, "/data/libgame.so"),
    ]
    .concat();
    for time in (1..=3).map(|round| round * 10_000_000) {
        data.extend(record(
            9,
            2,
            &words(&[IDS, time, 1, 1_000_000, 2, USER_CONTEXT, APP + 0x10]),
        ));
        data.extend(record(
            9,
            1,
            &words(&[
                IDS,
                time + 100,
                2,
                1,
                3,
                KERNEL + 8,
                USER_CONTEXT,
                APP + 0x110,
            ]),
        ));
        data.extend(record(14, 1 << 13, &words(&[IDS, time + 200, 1])));
        data.extend(record(14, 0, &words(&[IDS, time + 5_000_100, 1])));
    }
    data.extend(record(
        9,
        2,
        &words(&[IDS, 40_000_000, 1, 1_000_000, 2, USER_CONTEXT, APP + 0x10]),
    ));

    let symbol = |address, name: &str| {
        [
            words(&[address]),
            0x100_u32.to_le_bytes().into(),
            format!("{name}\0").into(),
        ]
        .concat()
    };
    let symbols = [
        b"/data/libgame.so\0\x02\0\0\0".to_vec(),
        words(&[0x5000]),
        2_u32.to_le_bytes().into(),
        symbol(0x5000, "_Z7computev"),
        symbol(0x5100, "await_frame"),
        words(&[0x1000]),
    ];
    let features = [
        sized(&symbols.concat()),
        b"event_type_info\0cpu-clock,1,0\nsched:sched_switch,2,91\0trace_offcpu\0true\0".to_vec(),
    ];
    // Each has the id of its thread on all records, and no list of ids.
    let attributes = |kind: u64, config| {
        words(&[
            64 << 32 | kind,
            config,
            1,
            SAMPLE_TYPE,
            0,
            1 << 18,
            0,
            0,
            0,
            0,
        ])
    };
    let data_start = 104 + 160;
    let first_feature = data_start + data.len() as u64 + 32;
    let [first_size, second_size] = features.each_ref().map(|feature| feature.len() as u64);
    [
        b"PERFILE2".to_vec(),
        words(&[
            104,
            80,
            104,
            160,
            data_start,
            data.len() as u64,
            0,
            0,
            0,
            0,
            0b11,
            0,
        ]),
        attributes(1, 0),
        attributes(2, 91),
        data,
        words(&[
            first_feature,
            first_size,
            first_feature + first_size,
            second_size,
        ]),
        features.concat(),
    ]
    .concat()
}
