//! Inputs of odd shapes, on which time or memory could grow faster than the job.

use std::fs;

use flate2::read::GzDecoder;

use crate::inputs::{self, made, written};
use crate::measure::{PROGRAM, ours};
use crate::table::compare;
/// A hundred recursive stacks.
fn deep(depth: usize) -> String {
    written(&format!("deep-{depth}.folded"), |file| {
        for stack in 0..100 {
            let frames: Vec<_> = (0..depth)
                .map(|frame| format!("f{}", frame * frame % 20))
                .collect();
            writeln!(file, "root{stack};{} 1", frames.join(";")).unwrap();
        }
    })
}

/// A fixture in which the first record of this type that the kernel wrote is there three million times, with a new process
/// for every `per_process` of them. Both types have the pid first, and their tid at `tid_at`.
fn repeated_record(name: &str, kind: u32, tid_at: usize, per_process: u32) -> String {
    const STREAM_HEAD_BYTES: usize = 16;
    const TRACING_DATA: u32 = 66;
    const MADE_UP: u32 = 1 << 13;
    written(name, |file| {
        let fixture = fs::File::open(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/fixtures/linux/metronome-pipe.perf.data.gz"
        ));
        let mut bytes = Vec::new();
        std::io::copy(&mut GzDecoder::new(fixture.unwrap()), &mut bytes).unwrap();
        let word = |at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap());
        let size = |at: usize| (word(at + 4) >> 16) as usize;
        let mut at = STREAM_HEAD_BYTES;
        let is_made_up = |at: usize| word(at + 4) & MADE_UP != 0;
        while word(at) != kind || is_made_up(at) {
            at += size(at)
                + if word(at) == TRACING_DATA {
                    word(at + 8) as usize
                } else {
                    0
                };
        }
        let mut record = bytes[at..at + size(at)].to_vec();
        file.write_all(&bytes[..at]).unwrap();
        for pid in (0..3_000_000).map(|number| 1_000_000 + number / per_process) {
            for field in [8, tid_at] {
                record[field..field + 4].copy_from_slice(&pid.to_le_bytes());
            }
            file.write_all(&record).unwrap();
        }
        file.write_all(&bytes[at..]).unwrap();
    })
}

pub fn cliffs() {
    let [large, small] = [500, 50].map(inputs::many_threads);
    let graph = |path| ours(&["svg", "--graph", "threads", "--trim=false", path]);
    compare(
        "`svg --graph threads --trim=false`, 500 threads",
        "50 threads",
        [&graph(&large), &graph(&small)],
    );

    let [large, small] = [10_000, 1_000].map(deep);
    let tree = |path| ours(&["calltree", "--trim=false", path]);
    compare(
        "`calltree --trim=false`, 10,000 frames deep",
        "1,000 deep",
        [&tree(&large), &tree(&small)],
    );

    for (name, kind, tid_at, per_process) in [("fork", 7, 16, 1), ("mmap", 10, 12, 20)] {
        let path = repeated_record(&format!("{name}.perf.data"), kind, tid_at, per_process);
        let work = format!("`summary`, 3 million {name} records");
        compare(
            &work,
            "`md5sum`",
            [&ours(&["summary", &path]), &["md5sum", &path]],
        );
    }

    let bomb = made("bomb.folded.gz", |path| {
        inputs::run(
            &["sh", "-c", "yes 'a 1' | head -c 200000000 | gzip"],
            fs::File::create(path).unwrap(),
        );
    });
    let refusal = [
        "sh",
        "-c",
        r#""$0" top "$1" 2>&1 | grep limit"#,
        PROGRAM,
        &bomb,
    ];
    compare(
        "refusing 200 MB of tiny folded lines",
        "`gzip -dc`",
        [&refusal, &["gzip", "-dc", &bomb]],
    );
}
