//! Chooses the code that a finding names.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::trace::StackId;
use crate::util::text::file_name;
use crate::wakeups::options::Frames;
use crate::wakeups::own_code::known_code::{CodeOwner, fits_any};
use crate::wakeups::own_code::{self, Call, Ownership, helpers, interpreters};
use crate::wakeups::scope::Scope;
use crate::wakeups::summary::OwnCode;
use crate::wakeups::wake_graph::{CodeRole, RowCode};

const NAMELESS: &str = "(anonymous) *<lambda>";
/// Functions whose names tell nothing of what they are for.
const MEANINGLESS: &str = "main main.main* *.gowrap* *::main::{* (anonymous) *<lambda> <module> *operator() \
                           *.lambda$* *$*.run";
/// How the kernel's entry to a system call is named.
const SYSTEM_CALL_PREFIXES: [&str; 4] = ["__x64_sys_", "__arm64_sys_", "__se_sys_", "__do_sys_"];

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Place {
    /// The place is in the user's own code, or in a package's.
    pub is_own: bool,
    pub function: String,
    pub owner: CodeOwner,
    /// The file's path, and the line or 0.
    source: Option<(String, i64)>,
}

impl Place {
    pub fn of_call(call: &Call<'_>) -> Self {
        let with_file = call.line.filter(|line| !line.file.is_empty());
        Self {
            is_own: matches!(call.code_owner, CodeOwner::Own | CodeOwner::Package),
            function: call.function(),
            owner: call.code_owner,
            source: with_file.map(|line| (line.file.to_owned(), line.line)),
        }
    }

    /// One place for all calls of one function. Only its line tells one without a name from others.
    pub fn of_function(call: &Call<'_>) -> Self {
        let mut place = Self::of_call(call);
        if let Some((_, line)) = &mut place.source
            && !fits_any(&place.function, NAMELESS)
        {
            *line = 0;
        }
        place
    }

    /// The innermost function of the user's, or else the innermost that says something.
    pub fn of_stack(scope: &Scope, ownership: &Ownership<'_>, stack: StackId) -> Option<Self> {
        let calls = ownership.calls(stack);
        let named_loop = || {
            calls
                .iter()
                .find(|call| call.is_loop() && call.line.is_some())
                .copied()
        };
        if let Some(call) = own_code::innermost(&calls).or_else(named_loop) {
            return Some(Self::of_call(&call));
        }
        if unnamed_language(&calls).is_some() {
            // The C library's functions are mostly called as the system calls are.
            let in_library = calls
                .iter()
                .take_while(|call| call.is_in_c_library())
                .last();
            return Self::of_system_call(scope, stack).or(in_library.map(Self::of_call));
        }
        let frame = *scope.stacks.shown(stack, Frames::App, false).first()?;
        let location = scope.stacks.code.location(frame);
        // The outermost line is the function that really runs; the others are inlined.
        Some(Self::of_call(&Call {
            frame,
            inlined: 0,
            location,
            line: location.lines().last(),
            code_owner: CodeOwner::System,
        }))
    }

    fn of_system_call(scope: &Scope, stack: StackId) -> Option<Self> {
        let stacks = &scope.stacks;
        let mut functions = stacks
            .all(stack)
            .iter()
            .flat_map(|&frame| stacks.function_names(frame));
        let name = functions.find_map(|function| {
            SYSTEM_CALL_PREFIXES
                .iter()
                .find_map(|prefix| function.strip_prefix(prefix))
        })?;
        Some(Self {
            is_own: false,
            function: name.to_owned(),
            owner: CodeOwner::System,
            source: None,
        })
    }

    pub fn has_name(&self) -> bool {
        !helpers::is_nameless(&self.function)
    }

    pub fn says_nothing(&self) -> bool {
        fits_any(&self.function, MEANINGLESS)
    }

    pub fn file_and_line(&self) -> (Option<String>, Option<u32>) {
        let (file, line) = self.source.clone().unzip();
        (
            file,
            line.and_then(|line| line.try_into().ok())
                .filter(|&line| line > 0),
        )
    }

    /// `file:line`
    pub fn source(&self) -> Option<String> {
        let (file, line) = self.source.as_ref().filter(|(_, line)| *line > 0)?;
        Some(format!("{}:{line}", file_name(file)))
    }

    pub fn row_code(&self) -> RowCode {
        let (file, line) = self.source.clone().unwrap_or_default();
        RowCode {
            function: self.function.clone(),
            file,
            line: line.try_into().unwrap_or(0),
            ..RowCode::default()
        }
    }

    pub fn code(&self) -> Option<OwnCode> {
        let (file, line) = self.file_and_line();
        self.is_own.then(|| OwnCode {
            role: CodeRole::Waits,
            function: self.function.clone(),
            file,
            line,
        })
    }

    /// `poll_for_work (metronome.c:19)`
    pub fn label(&self) -> String {
        let file = || Some(file_name(&self.source.as_ref()?.0).to_owned());
        match self.source().or_else(file) {
            Some(source) => format!("{} ({source})", self.function),
            None => self.function.clone(),
        }
    }

    /// The commonest function's commonest place, and that function's count.
    pub fn commonest(counts: &BTreeMap<Self, u64>) -> Option<(&Self, u64)> {
        let mut by_function = HashMap::default();
        for (place, count) in counts {
            *by_function.entry(&place.function).or_insert(0) += count;
        }
        let rank = |(place, count): &(&Self, &u64)| (by_function[&place.function], **count);
        let (place, _) = counts.iter().max_by_key(rank)?;
        Some((place, by_function[&place.function]))
    }
}

/// The language of the interpreter that the calls are in, if none of its program's functions is named.
pub(super) fn unnamed_language(calls: &[Call<'_>]) -> Option<&'static str> {
    let is_named = |call: &Call<'_>| call.is_script() && call.line.is_some();
    let language = calls
        .iter()
        .find_map(|call| interpreters::language_of(call.module()));
    language.filter(|_| !calls.iter().any(is_named))
}
