//! Profiles of bare addresses, and the means to read what comes of them.

use std::io::Read;
use std::process::Command;

use object::{Object, ObjectSymbol};
use prost::encoding::{bytes, uint64};

use super::{Scratch, fixture, succeed, text, wakegraph};

pub const METRONOME_ID: &str = "96eb0eaceaf99b87cc08dc2f3fd1b1cc88c84ab7";
const BASE: u64 = 0x7f00_0000_0000;

/// One mapping of a module.
pub struct Module<'a> {
    pub path: &'a str,
    pub build_id: &'a str,
    pub offset: u64,
    pub size: u64,
}

pub const METRONOME: Module<'static> = Module {
    path: "/opt/demo/metronome",
    build_id: METRONOME_ID,
    offset: 0x1000,
    size: 0x1000,
};

fn numbers(fields: &[(u32, u64)]) -> Vec<u8> {
    let mut message = Vec::new();
    fields
        .iter()
        .for_each(|(tag, value)| uint64::encode(*tag, value, &mut message));
    message
}

impl Module<'_> {
    /// A pprof profile without names. Each sample is its offsets, innermost first, and its count.
    pub fn profile(&self, samples: &[(&[u64], u64)]) -> Vec<u8> {
        self.profile_at(BASE, samples)
    }

    pub fn profile_at(&self, base: u64, samples: &[(&[u64], u64)]) -> Vec<u8> {
        let mut profile = Vec::new();
        let mut add = |tag, message: Vec<u8>| bytes::encode(tag, &message, &mut profile);
        add(1, numbers(&[(1, 1), (2, 2)]));
        let start = base + self.offset;
        add(
            3,
            numbers(&[
                (1, 1),
                (2, start),
                (3, start + self.size),
                (4, self.offset),
                (5, 3),
                (6, 4),
            ]),
        );
        let mut id = 0;
        for (stack, count) in samples {
            let mut sample = Vec::new();
            for offset in *stack {
                id += 1;
                add(4, numbers(&[(1, id), (2, 1), (3, base + offset)]));
                sample.push((1, id));
            }
            sample.push((2, *count));
            add(2, numbers(&sample));
        }
        for string in ["", "samples", "count", self.path, self.build_id] {
            add(6, string.into());
        }
        profile
    }
}

/// A function's address, which in the programs used here is its file offset too.
pub fn function_address(binary: &str, name: &str) -> u64 {
    let bytes = std::fs::read(binary).unwrap();
    object::File::parse(&*bytes)
        .unwrap()
        .symbol_by_name(name)
        .unwrap()
        .address()
}

/// A profile of `module` with 7 samples in the metronome's `poll_for_work`.
pub fn poller_profile(scratch: &Scratch, module: &Module<'_>) -> String {
    let address = function_address(&fixture("linux/metronome"), "poll_for_work");
    scratch.write("bare.pb", module.profile(&[(&[address], 7)]))
}

pub fn unzipped(name: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(std::fs::File::open(fixture(name)).unwrap())
        .read_to_end(&mut bytes)
        .unwrap();
    bytes
}

/// Writes a file, and the folders above it.
pub fn place(scratch: &Scratch, name: &str, content: impl AsRef<[u8]>) -> String {
    std::fs::create_dir_all(scratch.dir().join(name).parent().unwrap()).unwrap();
    scratch.write(name, content)
}

/// The program, with all its caches in the scratch folder.
pub fn isolated(scratch: &Scratch, arguments: &[&str]) -> Command {
    let mut command = wakegraph(arguments);
    command
        .env("XDG_CACHE_HOME", scratch.path("cache"))
        .env("PERF_BUILDID_DIR", scratch.path("perf-cache"));
    command
        .env_remove("DEBUGINFOD_CACHE_PATH")
        .env("NO_PROXY", "127.0.0.1")
        .env("no_proxy", "127.0.0.1");
    command
}

/// What a successful run prints, and its warnings.
pub fn outcome(command: &mut Command) -> (String, Vec<String>) {
    let output = succeed(command);
    (
        text(&output.stdout),
        text(&output.stderr).lines().map(str::to_owned).collect(),
    )
}

#[track_caller]
pub fn assert_one_warning(warnings: &[String], parts: &[&str]) {
    assert!(
        warnings.len() == 1 && parts.iter().all(|part| warnings[0].contains(part)),
        "{parts:?} in {warnings:#?}"
    );
}
