//! Makes the large inputs, once, under `target/tmp`.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::etl_builder::{AT_START, Etl, KERNEL};
use crate::tracer_builder::{self, Logged, dat, perfetto};

const BENCHES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches");

pub fn made(name: &str, make: impl FnOnce(&str)) -> String {
    let path = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
    if !Path::new(&path).exists() {
        eprintln!("making {name}");
        let unfinished = format!("{path}.part");
        make(&unfinished);
        fs::rename(unfinished, &path).unwrap();
    }
    path
}

pub fn written(name: &str, write: impl FnOnce(&mut dyn Write)) -> String {
    made(name, |path| {
        let mut file = BufWriter::new(File::create(path).unwrap());
        write(&mut file);
        file.flush().unwrap();
    })
}

/// `packer` writes the file that follows it to standard output.
pub fn packed(input: &str, name: &str, packer: &[&str]) -> String {
    made(name, |path| {
        run(&[packer, &[input]].concat(), File::create(path).unwrap())
    })
}

pub fn run(command: &[&str], output: impl Into<Stdio>) {
    let status = Command::new(command[0])
        .args(&command[1..])
        .stdout(output)
        .status();
    assert!(
        status.as_ref().is_ok_and(|status| status.success()),
        "{command:?}: {status:?}"
    );
}

pub fn big_profile(samples: u32) -> String {
    let script = format!("{BENCHES}/big_profile.py");
    made(&format!("big-{samples}.pb.gz"), |path| {
        run(
            &["python3", &script, path, &samples.to_string()],
            Stdio::null(),
        )
    })
}

pub fn compiler_profile() -> String {
    std::env::var("GOROOT").expect("GOROOT names a Go tree") + "/src/cmd/compile/default.pgo"
}

/// A system-wide recording, which names other programs too: it stays on this machine.
pub fn storm(naps: u32) -> String {
    let source = format!("{BENCHES}/storm.c");
    let flags = [
        "-O1",
        "-g",
        "-fno-omit-frame-pointer",
        "-fno-optimize-sibling-calls",
        "-pthread",
    ];
    let program = made("storm", |path| {
        run(
            &[&["cc", &source, "-o", path], &flags[..]].concat(),
            Stdio::null(),
        )
    });
    let events = "sched:sched_switch,sched:sched_waking,sched:sched_wakeup_new,power:cpu_idle";
    made(&format!("storm-{naps}.perf.data"), |path| {
        run(
            &[
                "perf",
                "record",
                "-q",
                "-a",
                "-g",
                "-m",
                "1024",
                "-e",
                events,
                "-o",
                path,
                "--",
                &program,
                &naps.to_string(),
            ],
            Stdio::null(),
        );
    })
}

pub fn as_text(recording: &str) -> String {
    made("storm.txt", |path| {
        run(
            &["perf", "script", "-i", recording],
            File::create(path).unwrap(),
        )
    })
}

/// 64 threads on 8 CPUs wake in turn. Each wakeup has a waker's and a woken stack of 24 frames,
/// logged in halves and drawn from 500 call paths.
pub fn etl(megabytes: usize) -> String {
    const APP: u64 = 0x1_4000_0000;
    made(&format!("made-{megabytes}.etl"), |path| {
        let mut file = BufWriter::new(File::create(path).unwrap());
        let mut etl = Etl::new();
        file.write_all(&etl.header()).unwrap();
        etl.process(AT_START, 10, "app.exe", "app.exe").image(
            AT_START,
            10,
            APP,
            1 << 24,
            "app.exe",
        );
        etl.image(AT_START, 0, KERNEL, 1 << 24, "ntoskrnl.exe");
        (100..164).for_each(|tid| _ = etl.thread(AT_START, 10, tid, &format!("worker {tid}")));
        let frames = |base: u64, count: u64, path: u64| {
            (0..count)
                .map(|depth| base + depth * 4096 + (path >> (depth / 2)) * 8)
                .collect::<Vec<_>>()
        };
        let mut round = 0u64;
        let mut written = 0;
        while written < megabytes * 1_000_000 {
            round += 1;
            let time = round * 20;
            let cpu = (round % 8) as u16;
            let tid = 100 + (round % 64) as u32;
            let path = (round.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) % 500;
            let waker_cpu = (cpu + 7) % 8;
            let waker = 100 + ((round + 63) % 64) as u32;
            etl.at(waker_cpu, time)
                .ready(tid, round.is_multiple_of(4))
                .stack(time, 10, waker, &frames(KERNEL, 8, path % 5));
            etl.stack(time, 10, waker, &frames(APP, 16, path))
                .at(waker_cpu, time + 2)
                .switch(waker, 0);
            etl.at(cpu, time + 5).switch(0, tid).stack(
                time + 5,
                10,
                tid,
                &frames(KERNEL, 8, path % 7),
            );
            etl.stack(time + 5, 10, tid, &frames(APP, 16, 499 - path));
            for buffer in etl.buffers.drain(..) {
                written += buffer.len();
                file.write_all(&buffer).unwrap();
            }
        }
        etl.finish();
        file.write_all(&etl.buffers.concat()).unwrap();
    })
}

/// Writes the tracer's made run, a second at a time, until the file is so large.
fn tracer_run(name: &str, megabytes: usize, encode: impl Fn(&[Logged]) -> Vec<u8>) -> String {
    written(name, |file| {
        let mut seconds =
            (0..).map(|second| encode(&tracer_builder::rounds(second * 100..second * 100 + 100)));
        let mut size = 0;
        while size < megabytes * 1_000_000 {
            let bytes = seconds.next().unwrap();
            size += bytes.len();
            file.write_all(&bytes).unwrap();
        }
    })
}

pub fn ftrace_text(megabytes: usize) -> String {
    tracer_run("ftrace.txt", megabytes, |events| {
        tracer_builder::text(events).into_bytes()
    })
}

pub fn perfetto(megabytes: usize) -> String {
    tracer_run("made.perfetto", megabytes, |events| {
        let description = vec![perfetto::description(&["app"])];
        perfetto::file([description, perfetto::bundles(events, false)].concat())
    })
}

pub fn trace_dat() -> String {
    written("trace.dat", |file| {
        file.write_all(&dat::Machine::USUAL.file(&[&tracer_builder::rounds(0..150_000)]))
            .unwrap()
    })
}

/// `benches/many_threads.py`
pub fn many_threads(count: u32) -> String {
    let script = format!("{BENCHES}/many_threads.py");
    made(&format!("threads-{count}.txt"), |path| {
        run(
            &["python3", &script, &count.to_string()],
            File::create(path).unwrap(),
        )
    })
}
