//! Source lines with their weights, as plain data.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::charges::{Annotated, Charge, ChargeSheet, sampled_locations};
use crate::messages::Warnings;
use crate::profile::{FrameKind, Pattern, View};
use crate::symbols::locate::source_files::SourceFiles;
use crate::symbols::symbolizer::Symbolizer;
use crate::{Message, Setting, WarningKind};

/// Lines shown around those that have weight.
const MARGIN: i64 = 5;

/// The part of a function that is in one file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AnnotatedSource {
    /// The function's name.
    pub function: String,
    /// Empty if the function has no line information.
    pub file: String,
    /// Without the file, only the lines that have weight are here, and have no text.
    pub is_found: bool,
    /// That of all its lines.
    pub charge: Charge,
    /// In order.
    pub lines: Vec<SourceLine>,
}

/// A line of an [`AnnotatedSource`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SourceLine {
    /// From 1; 0 stands for the weight that has no line.
    pub number: i64,
    /// Empty without the file.
    pub text: String,
    /// What it accounts for.
    pub charge: Charge,
}

/// The rows of a function in the tally.
struct Rows {
    whole: usize,
    by_line: BTreeMap<i64, usize>,
    /// 0 if unknown.
    start_line: i64,
}

impl Symbolizer {
    /// The source of the sampled functions whose name or file matches.
    pub fn annotate_source(&self, view: &View, pattern: &Pattern) -> Annotated<AnnotatedSource> {
        let mut warnings = Warnings::default();
        let functions = annotate(view, pattern, &self.sources, &mut warnings);
        Annotated::new(view, functions, warnings)
    }

    /// Where a viewer finds a source file: under a source folder, or else by its trimmed name.
    pub(crate) fn source_path(&self, name: &str) -> String {
        let found = self.sources.under_folders(name).find(|path| path.is_file());
        match found.and_then(|path| std::path::absolute(path).ok()) {
            Some(path) => path.display().to_string(),
            None => self.sources.trim(name).to_owned(),
        }
    }
}

fn annotate(
    view: &View,
    pattern: &Pattern,
    sources: &SourceFiles,
    warnings: &mut Warnings,
) -> Vec<AnnotatedSource> {
    let (routines, weights) = weigh(view, pattern);
    let mut texts = HashMap::default();
    let annotate = |((function, file), rows): ((&str, _), Rows)| {
        let text = texts
            .entry(file)
            .or_insert_with(|| sources.read(file))
            .as_deref();
        let lines = source_lines(&rows, &weights, text.unwrap_or_default());
        let function = function.to_owned();
        let file = sources.trim(file).to_owned();
        AnnotatedSource {
            function,
            file,
            is_found: text.is_some(),
            charge: weights[rows.whole],
            lines,
        }
    };
    let annotated: Vec<_> = routines.into_iter().map(annotate).collect();
    if let Some(routine) = annotated.iter().find(|routine| routine.file.is_empty()) {
        let name = &routine.function;
        let text =
            format!("{name} has no line numbers: build with -g, and give the debug file with ");
        warnings.add(
            WarningKind::MissingCode,
            Message::from(text) + Setting::SymbolPath,
        );
    }
    if let Some(routine) = annotated
        .iter()
        .find(|routine| !routine.is_found && !routine.file.is_empty())
    {
        let file = &routine.file;
        let text = format!("cannot find the source {file}: give a folder above it with ");
        warnings.add(
            WarningKind::MissingCode,
            Message::from(text) + Setting::SourcePath,
        );
    }
    annotated
}

fn weigh<'a>(
    view: &'a View,
    pattern: &Pattern,
) -> (BTreeMap<(&'a str, &'a str), Rows>, Vec<Charge>) {
    let code = &view.profile().code;
    let is_match: Vec<_> = (code.functions.iter())
        .map(|f| {
            f.kind == FrameKind::Code
                && [f.name, f.file]
                    .iter()
                    .any(|&text| pattern.is_match(view.profile().text(text)))
        })
        .collect();
    let mut tally = ChargeSheet::new(view);
    let mut routines = BTreeMap::new();
    for location in sampled_locations(view) {
        let lines = code.locations[location].lines.iter().enumerate();
        for (depth, line) in lines.filter(|(_, line)| is_match[line.function.index()]) {
            let function = &code.functions[line.function];
            let rows = routines
                .entry((
                    view.profile().text(function.name),
                    view.profile().text(function.file),
                ))
                .or_insert_with(|| Rows {
                    whole: tally.add_rows(1),
                    by_line: BTreeMap::new(),
                    start_line: function.start_line,
                });
            let row = *rows
                .by_line
                .entry(line.line.max(0))
                .or_insert_with(|| tally.add_rows(1));
            tally.link(location, rows.whole, depth == 0);
            tally.link(location, row, depth == 0);
        }
    }
    (routines, tally.sum())
}

/// A line that the file does not have still shows, so that no weight goes missing.
fn source_lines(rows: &Rows, weights: &[Charge], text: &[String]) -> Vec<SourceLine> {
    let mut numbers: Vec<_> = rows.by_line.keys().copied().collect();
    let known = || rows.by_line.range(1..).map(|(&number, _)| number);
    if let (Some(first), Some(last)) = (known().next(), known().next_back()) {
        let start = if rows.start_line > 0 {
            rows.start_line.min(first)
        } else {
            (first - MARGIN).max(1)
        };
        numbers.extend(start..=last.saturating_add(MARGIN).min(text.len() as i64));
    }
    numbers.sort();
    numbers.dedup();
    let line = |number: i64| SourceLine {
        number,
        text: usize::try_from(number - 1)
            .ok()
            .and_then(|index| text.get(index))
            .cloned()
            .unwrap_or_default(),
        charge: rows
            .by_line
            .get(&number)
            .map(|&row| weights[row])
            .unwrap_or_default(),
    };
    numbers.into_iter().map(line).collect()
}
