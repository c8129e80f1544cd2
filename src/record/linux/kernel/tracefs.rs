//! The tracepoints that are recorded, and how this kernel numbers and lays them out.

use std::path::Path;
use std::{fs, io};

use crate::messages::Result;
use crate::record::linux::advice;
use crate::trace::handlers::{HANDLER_TRACEPOINTS, Handling};
use crate::trace::linux::formats::{self, TracepointField};

const MOUNT_POINTS: [&str; 2] = ["/sys/kernel/tracing", "/sys/kernel/debug/tracing"];

/// What a tracepoint is recorded for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Switch,
    Wake,
    Idle,
    Timer,
    SystemCall,
    Handler(Handling),
}

/// A recording needs the first three.
const TRACEPOINTS: &[(&str, &str, Use)] = &[
    ("sched", "sched_switch", Use::Switch),
    ("sched", "sched_waking", Use::Wake),
    ("sched", "sched_wakeup_new", Use::Wake),
    ("power", "cpu_idle", Use::Idle),
    ("timer", "hrtimer_start", Use::Timer),
    ("raw_syscalls", "sys_enter", Use::SystemCall),
];

impl Use {
    /// Whether it is one of the scheduler's own, whose stacks are saved.
    pub fn is_scheduling(self) -> bool {
        matches!(self, Self::Switch | Self::Wake)
    }
}

#[derive(Clone, Debug)]
pub struct KnownTracepoint {
    pub group: &'static str,
    pub name: &'static str,
    pub used_for: Use,
    /// Each of its samples starts with this.
    pub id: u16,
    pub format: String,
}

impl KnownTracepoint {
    /// Its field with the address of a function of the kernel's, which is empty in most.
    pub fn function_field(&self) -> TracepointField {
        let parsed = formats::parse(self.format.as_bytes());
        parsed
            .into_values()
            .next()
            .map(|format| format.function)
            .unwrap_or_default()
    }
}

#[derive(Clone, Debug)]
pub struct Tracepoints {
    pub all: Vec<KnownTracepoint>,
    /// The kernel's descriptions of its own trace buffers, without which perf reads no format.
    pub headers: [(&'static str, String); 2],
}

impl Tracepoints {
    pub fn read() -> Result<Self> {
        let [usual, older] = MOUNT_POINTS.map(Path::new);
        let found = Self::read_in(usual).or_else(|cause| Self::read_in(older).map_err(|_| cause));
        let found = found.or_else(|cause| match cause.kind() {
            io::ErrorKind::NotFound if mount(usual) => Self::read_in(usual),
            _ => Err(cause),
        });
        found.map_err(|cause| advice::for_hidden_tracepoints(&cause))
    }

    fn read_in(tracefs: &Path) -> io::Result<Self> {
        let read = |name: &str| fs::read_to_string(tracefs.join("events").join(name));
        let mut all = Vec::new();
        let handlers = HANDLER_TRACEPOINTS
            .iter()
            .map(|handler| (handler.group, handler.name, Use::Handler(handler.handling)));
        for (group, name, used_for) in TRACEPOINTS.iter().copied().chain(handlers) {
            let format = match read(&format!("{group}/{name}/format")) {
                Err(_) if !used_for.is_scheduling() => continue,
                format => format?,
            };
            let id = format
                .lines()
                .find_map(|line| line.strip_prefix("ID: ")?.parse().ok());
            all.push(KnownTracepoint {
                group,
                name,
                used_for,
                id: id.ok_or(io::ErrorKind::InvalidData)?,
                format,
            });
        }
        let header = |name| read(name).map(|text| (name, text));
        Ok(Self {
            all,
            headers: [header("header_page")?, header("header_event")?],
        })
    }
}

/// Mounts tracefs at its usual place, as perf does. Says whether that worked.
fn mount(place: &Path) -> bool {
    use nix::mount::MsFlags;

    nix::mount::mount(
        Some("nodev"),
        place,
        Some("tracefs"),
        MsFlags::empty(),
        None::<&str>,
    )
    .is_ok()
}
