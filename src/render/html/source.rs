//! Annotated source, with each line's machine code under it where the binary is at hand.

use std::collections::BTreeMap;

use regex::Regex;

use super::budget::Budget;
use super::number;
use crate::messages::Warnings;
use crate::profile::{View, pattern};
use crate::render::source::{annotate_code, annotate_source};
use crate::render::svg::{MAX_NAME_CHARS, XmlText};
use crate::symbols::Symbolizer;
use crate::{Result, WarningKind};

#[derive(Clone)]
pub(super) struct Listing {
    pub name: XmlText,
    pub place: XmlText,
    pub note: Option<&'static str>,
    pub rows: Vec<ListingRow>,
}

#[derive(Clone)]
pub(super) struct ListingRow {
    pub class: String,
    pub flat: String,
    pub cum: String,
    /// A line number, or nothing for an instruction.
    pub place: String,
    pub text: XmlText,
}

/// A function's instructions, by the source line that they came from.
type Instructions = BTreeMap<i64, Vec<ListingRow>>;

fn row(view: &View, kind: &str, weights: [i64; 2], place: String, text: &str) -> ListingRow {
    let [flat, cum] = weights.map(|value| {
        if value == 0 {
            String::new()
        } else {
            number::amount(view, value)
        }
    });
    let class = if weights == [0, 0] {
        kind.to_owned()
    } else {
        format!("{kind} weighted")
    };
    ListingRow {
        class,
        flat,
        cum,
        place,
        text: XmlText::capped(&text.replace('\t', "    "), MAX_NAME_CHARS),
    }
}

/// By function. An instruction of code that was inlined from elsewhere goes with the one before it.
fn machine_code(
    view: &View,
    wanted: &Regex,
    symbolizer: &mut Symbolizer,
) -> BTreeMap<String, Instructions> {
    let mut functions = BTreeMap::<_, Instructions>::new();
    // Machine code is an extra here, so a missing binary is not worth a warning.
    for code in annotate_code(view, wanted, symbolizer, &mut Warnings::default()) {
        let lines = functions.entry(code.function.clone()).or_default();
        let mut line = 0;
        for (instruction, weights) in &code.instructions {
            if instruction.function == code.function && instruction.line > 0 {
                line = i64::from(instruction.line);
            }
            let text = format!("        {:x}: {}", instruction.address, instruction.text);
            let row = row(
                view,
                "instruction",
                [weights.flat, weights.cum],
                String::new(),
                &text,
            );
            lines.entry(line).or_default().push(row);
        }
    }
    functions
}

impl Listing {
    fn new(name: &str, file: &str, is_found: bool, rows: Vec<ListingRow>) -> Self {
        let [name, place] = [name, file].map(|text| XmlText::capped(text, MAX_NAME_CHARS));
        let note = (!is_found)
            .then_some("The source file was not found; --source-path says where to look.");
        Self {
            name,
            place,
            note,
            rows,
        }
    }
}

/// The functions that match `regex`.
pub(super) fn listings(
    view: &View,
    regex: &str,
    symbolizer: &mut Symbolizer,
    warnings: &mut Warnings,
) -> Result<Vec<Listing>> {
    let wanted = pattern("--source", regex)?;
    let mut code = machine_code(view, &wanted, symbolizer);
    let mut listings = Vec::new();
    for source in annotate_source(view, &wanted, &symbolizer.sources, warnings) {
        let mut instructions = code.remove(&source.function).unwrap_or_default();
        let mut rows = Vec::new();
        for line in &source.lines {
            rows.push(row(
                view,
                "line",
                [line.weights.flat, line.weights.cum],
                line.number.to_string(),
                &line.text,
            ));
            rows.extend(instructions.remove(&line.number).unwrap_or_default());
        }
        rows.extend(instructions.into_values().flatten());
        listings.push(Listing::new(
            &source.function,
            &source.file,
            source.is_found,
            rows,
        ));
    }
    for (name, instructions) in code {
        listings.push(Listing::new(
            &name,
            "",
            false,
            instructions.into_values().flatten().collect(),
        ));
    }
    if listings.is_empty() {
        warnings.add(
            WarningKind::NoMatch,
            format!("--source {regex} matches no function of the report"),
        );
    }
    Ok(listings)
}

/// As many of the rows as the budget has room for.
pub(super) fn within(listings: &[Listing], budget: &mut Budget) -> Vec<Listing> {
    let mut room = budget.source_rows();
    budget.note_cut(
        room,
        listings.iter().map(|listing| listing.rows.len()).sum(),
        "lines of source",
        "list",
    );
    let cut = |listing: &Listing| {
        let mut kept = (room > 0).then(|| listing.clone())?;
        kept.rows.truncate(room);
        room -= kept.rows.len();
        Some(kept)
    };
    listings.iter().map_while(cut).collect()
}
