//! Reads lines at a terminal, with history and completion.

use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Context, Editor, Helper, highlight, hint, validate};

use crate::{Error, Result};

/// What can be completed.
pub(super) struct ShellWords {
    /// Commands and options.
    pub first: Vec<String>,
    pub functions: Vec<String>,
}

impl Completer for ShellWords {
    type Candidate = String;

    /// A function is found by any part of its name, unless some start with what was typed.
    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let start = line[..cursor]
            .rfind([' ', '=', '|'])
            .map_or(0, |before| before + 1);
        let start = start + usize::from(start > 0 && line[start..cursor].starts_with('-'));
        let typed = &line[start..cursor];
        let words = if start == 0 || line.starts_with("help ") {
            &self.first
        } else {
            &self.functions
        };
        let matching = |test: fn(&str, &str) -> bool| {
            words
                .iter()
                .filter(|word| test(word, typed))
                .cloned()
                .collect()
        };
        let found: Vec<_> = matching(|word, typed| word.starts_with(typed));
        Ok((
            start,
            if found.is_empty() {
                matching(|word, typed| word.contains(typed))
            } else {
                found
            },
        ))
    }
}

impl hint::Hinter for ShellWords {
    type Hint = String;
}
impl highlight::Highlighter for ShellWords {}
impl validate::Validator for ShellWords {}
impl Helper for ShellWords {}

pub(super) struct LineEditor(Editor<ShellWords, DefaultHistory>);

fn failure(error: ReadlineError) -> Error {
    Error::unavailable(format!("cannot read from the terminal: {error}"))
}

impl LineEditor {
    pub fn new(words: ShellWords) -> Result<Self> {
        let config = Config::builder()
            .auto_add_history(true)
            .completion_type(CompletionType::List)
            .build();
        let mut editor = Editor::with_config(config).map_err(failure)?;
        editor.set_helper(Some(words));
        Ok(Self(editor))
    }

    /// `None` at the end. Ctrl-C gives an empty line.
    pub fn read(&mut self, prompt: &str) -> Result<Option<String>> {
        match self.0.readline(prompt) {
            Ok(line) => Ok(Some(line)),
            Err(ReadlineError::Interrupted) => Ok(Some(String::new())),
            Err(ReadlineError::Eof) => Ok(None),
            Err(error) => Err(failure(error)),
        }
    }
}
