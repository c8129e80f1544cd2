//! Collects the command lines of the processes that live during a recording.
//!
//! perf saves only a 15-character name. A process may start, change its title (as the children of
//! Chromium's zygote do) and end at any time, so /proc is read again and again: often while
//! processes come and go, and seldom otherwise, since each reading is a wakeup in the trace.

use std::collections::BTreeMap;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{fs, io};

const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

struct Seen {
    line: String,
    first_seen: Instant,
    next_reading: Instant,
}

#[derive(Default)]
struct Processes(BTreeMap<u32, Seen>);

fn command_line(pid: u32) -> Option<String> {
    let bytes = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    // Kernel threads have none, and neither has a process that is ending.
    Some(
        String::from_utf8_lossy(&bytes)
            .trim_end_matches(['\0', ' '])
            .replace('\0', " "),
    )
    .filter(|line| !line.is_empty())
}

impl Processes {
    /// Says whether any command line was new.
    fn scan(&mut self, is_last: bool) -> bool {
        let now = Instant::now();
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let mut has_changed = false;
        for pid in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
            let seen = self.0.entry(pid).or_insert(Seen {
                line: String::new(),
                first_seen: now,
                next_reading: now,
            });
            if is_last || now >= seen.next_reading {
                // Titles mostly change early in life, so older processes are read less often.
                seen.next_reading = now + (now - seen.first_seen) / 4;
                if let Some(line) = command_line(pid).filter(|line| *line != seen.line) {
                    seen.line = line;
                    has_changed = true;
                }
            }
        }
        has_changed
    }
}

pub(super) struct Watcher {
    /// Dropping it ends the thread.
    running: Sender<()>,
    thread: JoinHandle<Processes>,
}

impl Watcher {
    pub fn start() -> io::Result<Self> {
        let (running, ended) = channel();
        let watch = move || {
            let mut processes = Processes::default();
            let mut pause = SHORTEST_PAUSE;
            processes.scan(false);
            while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                pause = if processes.scan(false) {
                    SHORTEST_PAUSE
                } else {
                    (pause * 3 / 2).min(LONGEST_PAUSE)
                };
            }
            processes.scan(true);
            processes
        };
        Ok(Self {
            running,
            thread: thread::Builder::new()
                .name("command lines".into())
                .spawn(watch)?,
        })
    }

    /// The last command line of each pid.
    pub fn finish(self) -> Vec<(u32, String)> {
        drop(self.running);
        let processes = self.thread.join().unwrap_or_default().0.into_iter();
        processes
            .map(|(pid, seen)| (pid, seen.line))
            .filter(|(_, line)| !line.is_empty())
            .collect()
    }
}
