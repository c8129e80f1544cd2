//! Small ETL files that hold every kind of record that is read.

#[allow(dead_code, reason = "the tests use the rest of it")]
#[path = "../../../tests/it/support/etl_builder.rs"]
mod builder;

use builder::{AT_END, AT_START, END, Etl, KERNEL, START};

const APP: u64 = 0x40_0000;
const BUFFER_HEADER_BYTES: usize = 72;

fn session(pointer: usize, codec: u16, is_compact: bool) -> Etl {
    let mut etl = Etl::new();
    etl.pointer = pointer;
    etl.codec = codec;
    etl.buffer_bytes = 1024;
    let kernel = if pointer == 8 { KERNEL } else { 0x8000_0000 };
    etl.process(AT_START, 10, "chrome.exe", "chrome.exe --type=renderer");
    etl.thread(AT_START, 10, 11, "worker")
        .thread(START, 10, 12, "")
        .set_thread_name(10, 12, "boss");
    etl.image(
        START,
        10,
        APP,
        0x1000,
        r"\Device\HarddiskVolume1\chrome.exe",
    )
    .pdb(10, APP, [7; 16], 1, "chrome.pdb");
    etl.image(AT_START, 0, kernel, 0x1000, r"\SystemRoot\ntoskrnl.exe");
    for time in [1000, 2000, 3000] {
        etl.at(1, time)
            .ready(11, time == 2000)
            .stack(time, 10, 12, &[kernel + 0x20, APP + 0x22])
            .sample(12, APP);
        if is_compact {
            let threads: Vec<u8> = [12u32, 11]
                .into_iter()
                .chain([0; 14])
                .flat_map(u32::to_le_bytes)
                .collect();
            let idle = 200u16 << 2;
            let worker = 3u64 | 500 << 2 | 1 << 32 | 6 << 36;
            let packets = [
                &etl.ticks(time)[..],
                &threads,
                &[8; 16],
                &idle.to_le_bytes(),
                &worker.to_le_bytes(),
            ];
            etl.at(0, time + 500)
                .record(0x0525, 2, 0, &packets.concat());
        } else {
            etl.switch(0, 12).at(0, time + 20).switch(0, 11).stack(
                time + 20,
                10,
                11,
                &[kernel + 0x10],
            );
            etl.user_stack_key(time + 20, 10, 11, 5)
                .at(0, time + 100)
                .switch(11, 0);
        }
    }
    etl.at(0, 4000)
        .define_key(5, &[APP + 0x11, APP + 0x33])
        .image(END, 10, APP, 0x1000, "chrome.exe");
    etl.thread(END, 10, 11, "")
        .thread(AT_END, 10, 12, "")
        .process(END, 10, "chrome.exe", "");
    etl
}

pub fn files() -> [Vec<u8>; 6] {
    [
        (8, 0, false),
        (4, 0, false),
        (8, 0, true),
        (8, 2, false),
        (8, 3, false),
        (8, 4, true),
    ]
    .map(|(pointer, codec, is_compact)| session(pointer, codec, is_compact).finish())
}

/// For each codec, an input of [`around_stream`].
pub fn streams() -> [Vec<u8>; 3] {
    [0, 1, 2].map(|choice| {
        let mut etl = session(8, 2 + u16::from(choice), false);
        etl.finish();
        let (header, stream) = etl.buffers[0].split_at(BUFFER_HEADER_BYTES);
        let length = u16::from_le_bytes([header[48], header[49]]) - BUFFER_HEADER_BYTES as u16;
        [&[choice][..], &length.to_le_bytes(), stream].concat()
    })
}

/// A file of one compressed buffer: a byte picks the codec, two give the expanded size, and the
/// rest is the stream.
pub fn around_stream(input: &[u8]) -> Option<Vec<u8>> {
    let [choice, low, high, stream @ ..] = input else {
        return None;
    };
    let mut etl = Etl::new();
    etl.codec = 2 + u16::from(choice % 3);
    let mut header = [0; BUFFER_HEADER_BYTES];
    for (offset, length) in [
        (0, stream.len()),
        (48, u16::from_le_bytes([*low, *high]).into()),
    ] {
        header[offset..][..4]
            .copy_from_slice(&((BUFFER_HEADER_BYTES + length) as u32).to_le_bytes());
    }
    // The flag of a compressed buffer.
    header[52] = 0x40;
    Some([&etl.header()[..], &header, stream].concat())
}
