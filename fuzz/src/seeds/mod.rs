//! The inputs that fuzzing starts from. They are a few kilobytes each: in a whole trace, most
//! mutations would land in one more record of a kind already seen.

pub mod etl;
pub mod perf_data;
#[path = "../../../tests/it/support/tracer_builder/mod.rs"]
pub mod tracer;

use std::fs;
use std::io::Read;
use std::path::Path;

const FUZZ: &str = env!("CARGO_MANIFEST_DIR");

/// Adds seeds to the corpus that cargo-fuzz gives a target.
pub fn plant(target: &str, seeds: impl IntoIterator<Item = impl AsRef<[u8]>>) {
    let corpus = Path::new(FUZZ).join("corpus").join(target);
    fs::create_dir_all(&corpus).unwrap();
    for (number, seed) in seeds.into_iter().enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
    }
}

/// The contents of a gzipped fixture.
pub fn unzipped(name: &str) -> Vec<u8> {
    let file = fs::File::open(format!("{FUZZ}/../fixtures/{name}")).unwrap();
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(file)
        .read_to_end(&mut bytes)
        .unwrap();
    bytes
}

/// The profiles in `fixtures/other`.
pub fn other_profiles() -> impl Iterator<Item = Vec<u8>> {
    let files = fs::read_dir(format!("{FUZZ}/../fixtures/other")).unwrap();
    files.map(|entry| fs::read(entry.unwrap().path()).unwrap())
}

/// The small profiles that each hold one oddity.
pub fn pprof_cases() -> impl Iterator<Item = Vec<u8>> {
    fs::read_dir(format!("{FUZZ}/../fixtures/cases"))
        .unwrap()
        .filter_map(|entry| {
            let path = entry.unwrap().path();
            let bytes = fs::read(&path).unwrap();
            let is_gzipped = bytes.starts_with(b"\x1f\x8b");
            let bytes = if is_gzipped {
                unzipped(&format!("cases/{}", path.file_name()?.to_str()?))
            } else {
                bytes
            };
            (bytes.len() < 4096).then_some(bytes)
        })
}
