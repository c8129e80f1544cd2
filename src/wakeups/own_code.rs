//! Tells the user's own functions in a stack from those around them.

use std::cell::RefCell;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::call_stacks::CallStacks;
use super::plumbing::{self, Sign, Whose};
use crate::profile::{Layer, Line, Location, LocationId};
use crate::symbols::is_jit_map;
use crate::text::file_name;
use crate::trace::StackId;

/// One function in a stack. An address in inlined code has several.
#[derive(Clone, Copy, Debug)]
pub(super) struct Call<'a> {
    pub location: Location<'a>,
    /// `None` without a symbol.
    pub line: Option<Line<'a>>,
    pub whose: Whose,
}

impl Call<'_> {
    /// The function's name, or what stands for it.
    pub fn function(&self) -> String {
        self.line.map_or_else(
            || self.location.address_name(),
            |line| line.function.to_owned(),
        )
    }

    pub fn is_loop(&self) -> bool {
        matches!(self.whose, Whose::Loop | Whose::SharedLoop)
    }
}

/// Remembers whose each location's functions are.
pub(super) struct Ownership<'a> {
    stacks: &'a CallStacks,
    known: RefCell<HashMap<LocationId, SmallVec<[Call<'a>; 1]>>>,
}

impl<'a> Ownership<'a> {
    pub fn new(stacks: &'a CallStacks) -> Self {
        Self {
            stacks,
            known: RefCell::default(),
        }
    }

    /// The calls outside the kernel, innermost first.
    pub fn calls(&self, stack: StackId) -> Vec<Call<'a>> {
        let mut calls = Vec::new();
        for &frame in self.stacks.all(stack) {
            if self.stacks.layer(frame) != Layer::Kernel {
                calls.extend_from_slice(&self.calls_at(frame));
            }
        }
        calls
    }

    /// Whether any of a frame's functions is the user's own.
    pub fn is_users(&self, frame: LocationId) -> bool {
        self.stacks.layer(frame) != Layer::Kernel
            && self
                .calls_at(frame)
                .iter()
                .any(|call| call.whose == Whose::Own)
    }

    fn calls_at(&self, frame: LocationId) -> SmallVec<[Call<'a>; 1]> {
        let mut known = self.known.borrow_mut();
        known
            .entry(frame)
            .or_insert_with(|| self.classify(frame))
            .clone()
    }

    fn classify(&self, frame: LocationId) -> SmallVec<[Call<'a>; 1]> {
        let location = self.stacks.code.location(frame);
        let is_system =
            self.stacks.layer(frame) == Layer::System || self.stacks.is_inlined_wrapper(frame);
        let call = |line| Call {
            location,
            line,
            whose: if is_system {
                Whose::System
            } else {
                whose(location, line)
            },
        };
        match location.lines().len() {
            0 => SmallVec::from_buf([call(None)]),
            _ => location.lines().map(Some).map(call).collect(),
        }
    }
}

/// Without a line, it goes by the module alone.
pub(super) fn whose(location: Location<'_>, line: Option<Line<'_>>) -> Whose {
    let module = location.mapping().map_or("", |mapping| mapping.path);
    match line {
        // Unwinding without frame pointers ends in stray words.
        None if module.is_empty() || module.starts_with('[') => Whose::System,
        None if is_jit_map(module) => Whose::Runtime,
        _ => plumbing::whose(|sign| match (sign, line) {
            (Sign::Function, Some(line)) => line.function,
            (Sign::File, Some(line)) => line.file,
            (Sign::Function | Sign::File, None) => "",
            (Sign::Module, _) => file_name(module),
            (Sign::ModulePath, _) => module,
            (Sign::LibraryFolder, _) => match module.rsplit_once('/') {
                Some((folder, name)) if name.contains(".so") => folder,
                _ => "",
            },
        }),
    }
}

/// The calls that count as the user's: its own, or for want of those the packages'.
pub(super) fn users<'c, 'a>(
    calls: &'c [Call<'a>],
) -> impl DoubleEndedIterator<Item = &'c Call<'a>> + Clone {
    let has_own = calls.iter().any(|call| call.whose == Whose::Own);
    let wanted = if has_own { Whose::Own } else { Whose::Package };
    calls.iter().filter(move |call| call.whose == wanted)
}

/// The innermost of the user's calls, unless that only runs the event loop in which they end.
pub(super) fn innermost<'a>(calls: &[Call<'a>]) -> Option<Call<'a>> {
    let loop_start = calls.iter().position(Call::is_loop).unwrap_or(calls.len());
    users(&calls[..loop_start]).next().copied()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::{Mapping, ProfileBuilder};

    #[test]
    fn each_language_has_its_plumbing() {
        let cases = [
            ("/opt/app", "poll_for_work", "/src/app.c", Whose::Own),
            (
                "/opt/app",
                "std::this_thread::sleep_for",
                "",
                Whose::Runtime,
            ),
            (
                "/opt/app",
                "wait_for",
                "/usr/include/c++/12/condition_variable",
                Whose::Runtime,
            ),
            (
                "/opt/app",
                "<F as core::ops::function::FnOnce>::call_once",
                "",
                Whose::Runtime,
            ),
            (
                "/opt/app",
                "<app::Poller as core::future::Future>::poll",
                "src/main.rs",
                Whose::Own,
            ),
            ("/opt/app", "myapp/queue.Poll", "/src/queue.go", Whose::Own),
            ("/opt/app", "runtime.findRunnable", "", Whose::SharedLoop),
            (
                "/usr/lib/firefox/libxul.so",
                "mozilla::Tick",
                "",
                Whose::Own,
            ),
            (
                "/usr/lib/x86_64-linux-gnu/libssl.so.3",
                "SSL_read",
                "",
                Whose::System,
            ),
            ("/usr/bin/redis-server", "serverCron", "", Whose::Own),
            ("/usr/bin/python3.11", "time_sleep", "", Whose::Runtime),
            ("/home/me/python3-tools/app", "main", "", Whose::Own),
            (
                "",
                "Event.wait",
                "/usr/lib/python3.11/threading.py",
                Whose::Runtime,
            ),
            (
                "",
                "get",
                "/env/lib/python3.11/site-packages/redis/client.py",
                Whose::Package,
            ),
            (
                "/tmp/perf-7.map",
                "JS:~listOnTimeout node:internal/timers:524:25",
                "",
                Whose::Runtime,
            ),
            ("/tmp/perf-7.map", "tick", "/srv/app.js", Whose::Own),
            ("", "java.lang.Thread.sleep", "Thread.java", Whose::Runtime),
        ];
        for (module, function, file, expected) in cases {
            let line = Line::new(function).at(file, 1);
            let mut builder = ProfileBuilder::new("samples", "count");
            builder.location_in(Mapping::new(module), 0x1000, &[line]);
            let profile = builder.build();
            let location = profile.locations().next().unwrap();
            assert_eq!(whose(location, Some(line)), expected, "{function}");
        }
    }
}
