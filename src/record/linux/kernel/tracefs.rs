//! The tracepoints that are recorded, and how this kernel numbers and lays them out.

use std::path::Path;
use std::{fs, io};

use crate::messages::Result;
use crate::record::linux::advice;
use crate::trace::handlers::{HANDLER_TRACEPOINTS, HandlerKind};
use crate::trace::linux::formats::{self, TracepointField};

const MOUNT_POINTS: [&str; 2] = ["/sys/kernel/tracing", "/sys/kernel/debug/tracing"];

/// What a tracepoint is recorded for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TracepointRole {
    Switch,
    Wake,
    Idle,
    Timer,
    SystemCall,
    Handler(HandlerKind),
    /// A CPU is going offline or online.
    Hotplug,
}

/// A recording needs the first three.
const TRACEPOINTS: &[(&str, &str, TracepointRole)] = &[
    ("sched", "sched_switch", TracepointRole::Switch),
    ("sched", "sched_waking", TracepointRole::Wake),
    ("sched", "sched_wakeup_new", TracepointRole::Wake),
    ("power", "cpu_idle", TracepointRole::Idle),
    ("timer", "hrtimer_start", TracepointRole::Timer),
    ("raw_syscalls", "sys_enter", TracepointRole::SystemCall),
    ("cpuhp", "cpuhp_exit", TracepointRole::Hotplug),
];

impl TracepointRole {
    /// Whether it is one of the scheduler's own, whose stacks are saved.
    pub fn is_scheduling(self) -> bool {
        matches!(self, Self::Switch | Self::Wake)
    }
}

#[derive(Clone, Debug)]
pub struct KnownTracepoint {
    pub group: &'static str,
    pub name: &'static str,
    pub role: TracepointRole,
    /// Each of its samples starts with this.
    pub id: u16,
    pub format: String,
}

impl KnownTracepoint {
    /// The tracepoint's field with the address of a function of the kernel's, which is empty in
    /// most.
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

    /// The one that is recorded for this purpose, if the kernel has it.
    pub fn role(&self, purpose: TracepointRole) -> Option<&KnownTracepoint> {
        self.all.iter().find(|known| known.role == purpose)
    }

    fn read_in(tracefs: &Path) -> io::Result<Self> {
        let read = |name: &str| fs::read_to_string(tracefs.join("events").join(name));
        let mut all = Vec::new();
        let handlers = HANDLER_TRACEPOINTS.iter().map(|handler| {
            (
                handler.group,
                handler.name,
                TracepointRole::Handler(handler.handling),
            )
        });
        for (group, name, role) in TRACEPOINTS.iter().copied().chain(handlers) {
            let format = match read(&format!("{group}/{name}/format")) {
                Err(_) if !role.is_scheduling() => continue,
                format => format?,
            };
            let id = format
                .lines()
                .find_map(|line| line.strip_prefix("ID: ")?.parse().ok());
            all.push(KnownTracepoint {
                group,
                name,
                role,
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
fn mount(mount_point: &Path) -> bool {
    use nix::mount::MsFlags;

    nix::mount::mount(
        Some("nodev"),
        mount_point,
        Some("tracefs"),
        MsFlags::empty(),
        None::<&str>,
    )
    .is_ok()
}
