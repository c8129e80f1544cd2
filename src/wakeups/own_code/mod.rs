//! Tells the user's own functions in a stack from those around them.

pub(crate) mod helpers;
pub(crate) mod interpreters;
pub(crate) mod known_code;

use helpers::Helpers;
use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::stacks::call_stacks::CallStacks;
use crate::profile::{Layer, Line, Location, LocationId};
use crate::symbols::is_jit_map;
use crate::trace::StackId;
use crate::util::text::file_name;
use crate::wakeups::options::Frames;
use known_code::fits_any;
use known_code::{CodeOwner, Sign};

/// Go's monitor sleeps as its scheduler does, and runs no goroutine.
pub(super) const GO_MONITOR: &str = "runtime.sysmon";

/// One function in a stack. An address in inlined code has several.
#[derive(Clone, Copy, Debug)]
pub(super) struct Call<'a> {
    pub frame: LocationId,
    /// How many functions are inlined into it there.
    pub inlined: usize,
    pub location: Location<'a>,
    /// `None` without a symbol.
    pub line: Option<Line<'a>>,
    pub code_owner: CodeOwner,
}

impl<'a> Call<'a> {
    /// The function's name, or what stands for it.
    pub fn function(&self) -> String {
        self.line.map_or_else(
            || self.location.address_name(),
            |line| line.function.to_owned(),
        )
    }

    /// The path of its binary; empty if it has none.
    pub fn module(&self) -> &'a str {
        self.location.mapping().map_or("", |mapping| mapping.path)
    }

    /// Whether it is a function of an interpreted program, or one that a JIT has compiled.
    pub fn is_script(&self) -> bool {
        let has_file = self.line.is_some_and(|line| !line.file.is_empty());
        is_jit_map(self.module())
            || self.module().is_empty() && has_file && self.location.address() == 0
    }

    /// Whether its function fits one of these patterns.
    pub fn is_named(&self, patterns: &str) -> bool {
        self.line
            .is_some_and(|line| fits_any(line.function, patterns))
    }

    pub fn is_in_c_library(&self) -> bool {
        self.location.layer() == Layer::System
    }

    pub fn is_loop(&self) -> bool {
        matches!(self.code_owner, CodeOwner::Loop | CodeOwner::SharedLoop)
    }
}

/// Remembers whose each location's functions are.
pub(super) struct Ownership<'a> {
    stacks: &'a CallStacks,
    known: RefCell<HashMap<LocationId, SmallVec<[Call<'a>; 1]>>>,
    /// By program.
    helpers: RefCell<HashMap<String, Rc<Helpers>>>,
}

impl<'a> Ownership<'a> {
    pub fn new(stacks: &'a CallStacks) -> Self {
        Self {
            stacks,
            known: RefCell::default(),
            helpers: RefCell::default(),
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
        // What a loop's library does for a plain call, such as to sleep, is no loop.
        for inner in (1..calls.len()).rev().map(|outer| outer - 1) {
            let caller: Call<'_> = calls[inner + 1];
            if calls[inner].is_loop()
                && caller.code_owner == CodeOwner::System
                && caller.module() == calls[inner].module()
            {
                calls[inner].code_owner = CodeOwner::System;
            }
        }
        calls
    }

    /// The frames that a report shows of a thread's stack, and how many inlined functions it leaves out of
    /// the first.
    pub fn shown(&self, stack: StackId, frames: Frames) -> (&'a [LocationId], usize) {
        let shown = self.stacks.shown(stack, frames, false);
        let from_own_code = || {
            let own = innermost(&self.calls(stack))?;
            let start = shown.iter().position(|&frame| frame == own.frame)?;
            Some((&shown[start..], own.inlined))
        };
        (frames == Frames::App)
            .then(from_own_code)
            .flatten()
            .unwrap_or((shown, 0))
    }

    /// Those of a program, which `find` gives the first time.
    pub fn helpers(&self, program: &str, find: impl FnOnce() -> Helpers) -> Rc<Helpers> {
        let mut known = self.helpers.borrow_mut();
        Rc::clone(
            known
                .entry(program.to_owned())
                .or_insert_with(|| Rc::new(find())),
        )
    }

    /// Whether any of a frame's functions is the user's own.
    pub fn is_users(&self, frame: LocationId) -> bool {
        self.stacks.layer(frame) != Layer::Kernel
            && self
                .calls_at(frame)
                .iter()
                .any(|call| call.code_owner == CodeOwner::Own)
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
        let call = |(inlined, line)| Call {
            frame,
            inlined,
            location,
            line,
            code_owner: if is_system {
                CodeOwner::System
            } else {
                code_owner(location, line)
            },
        };
        match location.lines().len() {
            0 => SmallVec::from_buf([call((0, None))]),
            _ => location.lines().map(Some).enumerate().map(call).collect(),
        }
    }
}

/// Without a line, it goes by the module alone.
pub(super) fn code_owner(location: Location<'_>, line: Option<Line<'_>>) -> CodeOwner {
    let module = location.mapping().map_or("", |mapping| mapping.path);
    match line {
        // Unwinding without frame pointers ends in stray words.
        None if module.is_empty() || module.starts_with('[') => CodeOwner::System,
        None if is_jit_map(module) => CodeOwner::Runtime,
        _ if interpreters::language_of(module).is_some() => CodeOwner::Runtime,
        Some(line) if known_code::is_launcher(line.function, line.file) => CodeOwner::Package,

        _ => known_code::code_owner(|sign| match (sign, line) {
            (Sign::Function, Some(line)) => line.function,
            (Sign::File, Some(line)) => line.file,
            (Sign::GoFunction, Some(line)) if may_be_go(line, module) => line.function,
            (Sign::RustFunction, Some(line)) if may_be_rust(line) => line.function,
            (Sign::Function | Sign::GoFunction | Sign::RustFunction | Sign::File, _) => "",
            (Sign::Module, _) => file_name(module),
            (Sign::ModulePath, _) => module,
            (Sign::LibraryFolder, _) => match module.rsplit_once('/') {
                Some((folder, name)) if name.contains(".so") => folder,
                _ => "",
            },
        }),
    }
}

fn may_be_go(line: Line<'_>, module: &str) -> bool {
    match line.file {
        "" => !module.is_empty() && !is_jit_map(module),
        file => fits_any(file, "*.go *.s *<autogenerated>"),
    }
}

/// Rust's older mangling is C++'s with a hash at the end.
fn may_be_rust(line: Line<'_>) -> bool {
    match line.file {
        "" => !line.system_name.starts_with("_Z") || line.system_name.contains("17h"),
        file => file.ends_with(".rs"),
    }
}

/// The calls that count as the user's: its own, or for want of those the packages'.
pub(super) fn users<'c, 'a>(
    calls: &'c [Call<'a>],
) -> impl DoubleEndedIterator<Item = &'c Call<'a>> + Clone {
    let has_own = calls.iter().any(|call| call.code_owner == CodeOwner::Own);
    let wanted = if has_own {
        CodeOwner::Own
    } else {
        CodeOwner::Package
    };
    calls.iter().filter(move |call| call.code_owner == wanted)
}

/// The innermost of the user's calls, unless that only runs the event loop in which they end.
pub(super) fn innermost<'a>(calls: &[Call<'a>]) -> Option<Call<'a>> {
    users(inside_loop(calls)).next().copied()
}

/// Whether these are the calls of a thread that is in an event loop.
pub(super) fn has_loop(calls: &[Call<'_>]) -> bool {
    calls.iter().any(Call::is_loop) && !calls.iter().any(|call| call.is_named(GO_MONITOR))
}

/// Whether Go's scheduler is at work on top of a goroutine, which has then stopped running.
pub(super) fn is_parked(calls: &[Call<'_>]) -> bool {
    calls.iter().any(|call| call.is_named("runtime.mcall"))
}

/// The calls that the innermost event loop has made, or all if there is none.
pub(super) fn inside_loop<'c, 'a>(calls: &'c [Call<'a>]) -> &'c [Call<'a>] {
    &calls[..calls.iter().position(Call::is_loop).unwrap_or(calls.len())]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::{Mapping, ProfileBuilder};

    #[test]
    fn each_language_has_its_plumbing() {
        let cases = [
            ("/opt/app", "poll_for_work", "/src/app.c", CodeOwner::Own),
            (
                "/opt/app",
                "std::this_thread::sleep_for",
                "",
                CodeOwner::Runtime,
            ),
            (
                "/opt/app",
                "wait_for",
                "/usr/include/c++/12/condition_variable",
                CodeOwner::Runtime,
            ),
            (
                "/opt/app",
                "<F as core::ops::function::FnOnce>::call_once",
                "",
                CodeOwner::Runtime,
            ),
            (
                "/opt/app",
                "<app::Poller as core::future::Future>::poll",
                "src/main.rs",
                CodeOwner::Own,
            ),
            (
                "/opt/app",
                "myapp/queue.Poll",
                "/src/queue.go",
                CodeOwner::Own,
            ),
            (
                "/opt/app",
                "runtime.findRunnable",
                "",
                CodeOwner::SharedLoop,
            ),
            (
                "/usr/lib/firefox/libxul.so",
                "mozilla::Tick",
                "",
                CodeOwner::Own,
            ),
            (
                "/usr/lib/x86_64-linux-gnu/libssl.so.3",
                "SSL_read",
                "",
                CodeOwner::System,
            ),
            ("/usr/bin/redis-server", "serverCron", "", CodeOwner::Own),
            ("/usr/bin/python3.11", "time_sleep", "", CodeOwner::Runtime),
            ("/home/me/python3-tools/app", "main", "", CodeOwner::Own),
            (
                "",
                "Event.wait",
                "/usr/lib/python3.11/threading.py",
                CodeOwner::Runtime,
            ),
            (
                "",
                "get",
                "/env/lib/python3.11/site-packages/redis/client.py",
                CodeOwner::Package,
            ),
            (
                "/tmp/perf-7.map",
                "JS:~listOnTimeout node:internal/timers:524:25",
                "",
                CodeOwner::Runtime,
            ),
            ("/tmp/perf-7.map", "tick", "/srv/app.js", CodeOwner::Own),
            (
                "",
                "java.lang.Thread.sleep",
                "Thread.java",
                CodeOwner::Runtime,
            ),
            ("", "io.acme.Poller.watch", "Poller.java", CodeOwner::Own),
            (
                "/opt/app",
                "io.ReadFull",
                "/go/src/io/io.go",
                CodeOwner::Runtime,
            ),
            (
                "/opt/app",
                "core::Engine::poll",
                "engine.cc",
                CodeOwner::Own,
            ),
        ];
        for (module, function, file, expected) in cases {
            let line = Line::new(function).at(file, 1);
            let mut builder = ProfileBuilder::new("samples", "count");
            builder.location_in(Mapping::new(module), 0x1000, &[line]);
            let profile = builder.build();
            let location = profile.locations().next().unwrap();
            assert_eq!(code_owner(location, Some(line)), expected, "{function}");
        }
    }
}
