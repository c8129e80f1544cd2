//! Finds what an asyncio loop's next timers will run, for a loop that does not announce its callbacks:
//! one that was running already, or uvloop.
//!
//! A thread of the recorder reads the timers while the loop sleeps, and again once they have run.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;
use std::{io, thread};

use super::interpreter::Interpreter;
use super::objects::{Object, Objects};
use crate::record::linux::kernel::monotonic_ns;
use crate::record::linux::runtimes::runtime::sleeping_tids;
use crate::record::linux::tasks::MappedRange;
use crate::symbols::SymbolFrame;
use crate::wakeups::{CodeOwner, owner_of_file};

/// A loop rounds its timeouts to this.
const RESOLUTION_NS: u64 = 1_000_000;
/// By this long after its earliest time, a timer has mostly run.
const LATENESS_NS: u64 = 4_000_000;
/// The timers are read so many times in a row, which shows their periods. Then reading rests, so
/// that it comes to no more than once in `MEAN_PAUSE_NS`.
const READINGS_IN_A_ROW: u64 = 16;
const MEAN_PAUSE_NS: u64 = 40_000_000;
const LONGEST_PAUSE_NS: u64 = 500_000_000;
/// A number is taken for a timer's deadline if it is no further from now than this.
const HORIZON_S: f64 = 2.0;
/// A timer's function is at most so many references from it.
const MAX_DEPTH: usize = 6;
const MAX_AWAITS: usize = 64;
/// A method that calls an attribute of such a name is a framework's wrapper. The hook has them too.
const CALLBACK_NAMES: [&str; 5] = ["callback", "func", "function", "fn", "target"];

mod field {
    pub const FLOAT_VALUE: u64 = 16;
    pub const METHOD_FUNCTION: u64 = 16;
    pub const METHOD_SELF: u64 = 24;
    pub const FUNCTION_CODE: u64 = 48;
    pub const CODE_NAMES: u64 = 32;
}

/// What a thread will do when it next runs, unless that is before the deadline.
#[derive(Debug)]
pub struct NextTimers {
    pub tid: u32,
    pub read_ns: u64,
    pub deadline_ns: u64,
    pub callbacks: Vec<SymbolFrame>,
}

/// Reads one process's timers until it is dropped.
pub struct TimerWatch {
    pub readings: Receiver<NextTimers>,
    _stop: Sender<()>,
}

impl TimerWatch {
    pub fn start(pid: u32, modules: Vec<MappedRange>) -> io::Result<Self> {
        let (found, readings) = channel();
        let (stop, stopped) = channel();
        let watch = move || watch(pid, &modules, &found, &stopped);
        thread::Builder::new().name("timers".into()).spawn(watch)?;
        Ok(Self {
            readings,
            _stop: stop,
        })
    }
}

fn watch(
    pid: u32,
    modules: &[MappedRange],
    found: &Sender<NextTimers>,
    stopped: &Receiver<()>,
) -> Option<()> {
    let objects = Objects::new(Interpreter::find(pid, modules)?);
    let mut rest_until_ns = 0;
    loop {
        let mut next_ns = monotonic_ns().max(rest_until_ns);
        rest_until_ns = next_ns + READINGS_IN_A_ROW * MEAN_PAUSE_NS;
        let mut loops = Vec::new();
        for _ in 0..READINGS_IN_A_ROW {
            let pause = Duration::from_nanos(next_ns.saturating_sub(monotonic_ns()));
            if stopped.recv_timeout(pause) != Err(RecvTimeoutError::Timeout) {
                return None;
            }
            objects.interpreter.renew_budget();
            if loops.is_empty() {
                loops = event_loops(pid, &objects);
            }
            // A thread that was running just then shows none.
            next_ns = monotonic_ns()
                + if loops.is_empty() {
                    MEAN_PAUSE_NS
                } else {
                    LONGEST_PAUSE_NS
                };

            for (tid, event_loop) in &loops {
                if let Some(timers) = next_timers(&objects, *tid, event_loop) {
                    next_ns = next_ns.min(timers.deadline_ns.max(timers.read_ns) + LATENESS_NS);
                    found.send(timers).ok()?;
                }
            }
        }
    }
}

/// Each sleeping thread's loop. The frame that runs one has it as a variable, or in one.
fn event_loops(pid: u32, objects: &Objects) -> Vec<(u32, Object)> {
    const INNERMOST_FRAMES: usize = 3;
    let is_loop = |object: &Object| object.type_name().ends_with("Loop");
    let tids = sleeping_tids(pid);
    let of_thread = |(inner_tid, frames): (u32, Vec<u64>)| {
        let tid = *tids.get(&inner_tid)?;
        let found = frames.into_iter().take(INNERMOST_FRAMES).find_map(|frame| {
            let variables = objects.among(objects.interpreter.variables(frame)?);
            let further = variables
                .iter()
                .flat_map(|variable| objects.attributes(variable));
            variables.iter().cloned().chain(further).find(is_loop)
        });
        Some((tid, found?))
    };
    objects
        .interpreter
        .threads()
        .filter_map(of_thread)
        .collect()
}

fn next_timers(objects: &Objects, tid: u32, event_loop: &Object) -> Option<NextTimers> {
    let read_ns = monotonic_ns();
    let attributes = objects.attributes(event_loop);
    let items = attributes
        .iter()
        .flat_map(|attribute| objects.items(attribute));
    let timers: Vec<_> = items
        .filter(|item| item.type_name().ends_with("TimerHandle"))
        .filter_map(|timer| Some((deadline_ns(objects, &timer, read_ns)?, timer)))
        .collect();
    let deadline_ns = timers.iter().map(|(deadline_ns, _)| *deadline_ns).min()?;
    let due = timers
        .into_iter()
        .filter(|(other_ns, _)| *other_ns <= deadline_ns + RESOLUTION_NS);
    Some(NextTimers {
        tid,
        read_ns,
        deadline_ns: deadline_ns.saturating_sub(RESOLUTION_NS),
        callbacks: due
            .filter_map(|(_, timer)| callback_of(objects, &timer))
            .collect(),
    })
}

/// asyncio has it as an object, and uvloop as a plain number.
fn deadline_ns(objects: &Objects, timer: &Object, now_ns: u64) -> Option<u64> {
    let number = |word| {
        let float = objects
            .at(word)
            .filter(|object| object.type_name() == "float");
        let bits = float.and_then(|_| objects.interpreter.memory.word(word, field::FLOAT_VALUE));
        f64::from_bits(bits.unwrap_or(word))
    };
    let is_near = |seconds: &f64| (seconds - now_ns as f64 / 1e9).abs() <= HORIZON_S;
    let seconds = objects
        .fields(timer)
        .into_iter()
        .map(number)
        .find(is_near)?;
    Some((seconds * 1e9) as u64)
}

/// The program's own code goes before a package's. Python's is no answer.
fn best(places: impl Iterator<Item = SymbolFrame>) -> Option<SymbolFrame> {
    let ranked = places.filter_map(|place| match owner_of_file(&place.file) {
        CodeOwner::Own => Some((2, place)),
        CodeOwner::Package => Some((1, place)),
        _ => None,
    });
    Some(ranked.max_by_key(|(rank, _)| *rank)?.1)
}

/// The functions that a timer calls, or else the nearest task that it wakes.
fn callback_of(objects: &Objects, timer: &Object) -> Option<SymbolFrame> {
    let mut places = Vec::new();
    let mut level = objects.attributes(timer);
    for _ in 0..MAX_DEPTH {
        places.extend(level.iter().filter_map(|object| place_of(objects, object)));
        if level.iter().any(|object| object.type_name() == "coroutine") {
            break;
        }
        level = level
            .iter()
            .flat_map(|object| leads_to(objects, object))
            .collect();
    }
    best(places.into_iter())
}

fn place_of(objects: &Objects, object: &Object) -> Option<SymbolFrame> {
    let interpreter = &objects.interpreter;
    match object.type_name() {
        "function" => {
            interpreter.start_of_code(objects.field(object, field::FUNCTION_CODE)?.address)
        }
        "coroutine" => {
            let awaited = |&frame: &u64| {
                let next = objects.at(interpreter.awaited(frame)?)?;
                (next.type_name() == "coroutine")
                    .then(|| interpreter.frame_of_coroutine(next.address))?
            };
            let frames =
                std::iter::successors(interpreter.frame_of_coroutine(object.address), awaited);
            best(
                frames
                    .take(MAX_AWAITS)
                    .map_while(|frame| interpreter.frame(frame)),
            )
        }
        _ => None,
    }
}

/// The objects through which calling or completing this one gets to the program's code.
fn leads_to(objects: &Objects, object: &Object) -> Vec<Object> {
    const CARRIERS: [&str; 6] = [
        "partial",
        "Future",
        "Task",
        "MethWrapper",
        "builtin_method",
        "builtin_function_or_method",
    ];
    match object.type_name() {
        "tuple" => objects.items(object),
        "method" => objects
            .field(object, field::METHOD_FUNCTION)
            .into_iter()
            .chain(wrapped_by(objects, object))
            .collect(),
        name if CARRIERS.iter().any(|end| name.ends_with(end)) => {
            objects.among(objects.fields(object))
        }
        _ => Vec::new(),
    }
}

/// What a package's method calls back, if its object has just one function.
fn wrapped_by(objects: &Objects, method: &Object) -> Option<Object> {
    let function = objects.field(method, field::METHOD_FUNCTION)?;
    let code = objects.field(&function, field::FUNCTION_CODE)?;
    let names = objects.items(&objects.field(&code, field::CODE_NAMES)?);
    let mut names = names
        .iter()
        .filter_map(|name| objects.interpreter.text(name.address));
    if owner_of_file(&place_of(objects, &function)?.file) == CodeOwner::Own
        || !names.any(|name| CALLBACK_NAMES.contains(&name.trim_start_matches('_')))
    {
        return None;
    }
    let mut functions = objects.attributes(&objects.field(method, field::METHOD_SELF)?);
    functions
        .retain(|object| ["function", "method", "functools.partial"].contains(&object.type_name()));
    functions.pop().filter(|_| functions.is_empty())
}
