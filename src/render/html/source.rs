//! Annotated source, with each line's machine code under it where the binary is at hand.

use std::collections::BTreeMap;

use super::budget::Budget;
use super::page::Page;
use crate::profile::View;
use crate::render::amounts;
use crate::render::svg::{MAX_NAME_CHARS, XmlText};
use crate::symbols::Charge;
use crate::{Message, Setting, Term, Wording};

#[derive(Clone)]
pub(super) struct SourceBlock {
    pub name: XmlText,
    pub position: XmlText,
    pub note: Option<String>,
    pub rows: Vec<SourceRow>,
}

#[derive(Clone)]
pub(super) struct SourceRow {
    pub class: String,
    pub flat: String,
    pub cum: String,
    /// A line number, or nothing for an instruction.
    pub position: String,
    pub text: XmlText,
}

/// A function's instructions, by the source line that they came from.
type Instructions = BTreeMap<i64, Vec<SourceRow>>;

fn row(view: &View, kind: &str, charge: Charge, position: String, text: &str) -> SourceRow {
    let [flat, cum] = [charge.flat, charge.cum].map(|value| {
        if value == 0 {
            String::new()
        } else {
            amounts::amount(view, value)
        }
    });
    let class = if charge == Charge::default() {
        kind.to_owned()
    } else {
        format!("{kind} weighted")
    };
    SourceRow {
        class,
        flat,
        cum,
        position,
        text: XmlText::capped(&text.replace('\t', "    "), MAX_NAME_CHARS),
    }
}

/// By function. An instruction of code that was inlined from elsewhere goes with the one before it.
fn machine_code(page: &Page) -> BTreeMap<String, Instructions> {
    let view = &page.view;
    let mut functions = BTreeMap::<_, Instructions>::new();
    for code in &page.code {
        let lines = functions.entry(code.function.clone()).or_default();
        let mut line = 0;
        for (instruction, charge) in &code.instructions {
            if instruction.function == code.function && instruction.line > 0 {
                line = i64::from(instruction.line);
            }
            let text = format!("        {:x}: {}", instruction.address, instruction.text);
            let row = row(view, "instruction", *charge, String::new(), &text);
            lines.entry(line).or_default().push(row);
        }
    }
    functions
}

impl SourceBlock {
    fn new(name: &str, file: &str, note: Option<String>, rows: Vec<SourceRow>) -> Self {
        let [name, position] = [name, file].map(|text| XmlText::capped(text, MAX_NAME_CHARS));

        Self {
            name,
            position,
            note,
            rows,
        }
    }
}

pub(super) fn listings(page: &Page, wording: &Wording) -> Vec<SourceBlock> {
    let view = &page.view;
    let advice = Message::from("The source file was not found; ")
        + Setting::SourcePath
        + " says where to look.";
    let note = |is_found: bool| (!is_found).then(|| wording.spell(&advice));
    let mut code = machine_code(page);
    let mut listings = Vec::new();
    for source in &page.source {
        let mut instructions = code.remove(&source.function).unwrap_or_default();
        let mut rows = Vec::new();
        for line in &source.lines {
            rows.push(row(
                view,
                "line",
                line.charge,
                line.number.to_string(),
                &line.text,
            ));
            rows.extend(instructions.remove(&line.number).unwrap_or_default());
        }
        rows.extend(instructions.into_values().flatten());
        listings.push(SourceBlock::new(
            &source.function,
            &source.file,
            note(source.is_found),
            rows,
        ));
    }
    for (name, instructions) in code {
        listings.push(SourceBlock::new(
            &name,
            "",
            note(false),
            instructions.into_values().flatten().collect(),
        ));
    }
    listings
}

/// As many of the rows as the budget has room for.
pub(super) fn within(listings: &[SourceBlock], budget: &mut Budget) -> Vec<SourceBlock> {
    let mut room = budget.source_rows();
    budget.note_cut(
        room,
        listings.iter().map(|listing| listing.rows.len()).sum(),
        "lines of source",
        Term::Report("list"),
    );
    let cut = |listing: &SourceBlock| {
        let mut kept = (room > 0).then(|| listing.clone())?;
        kept.rows.truncate(room);
        room -= kept.rows.len();
        Some(kept)
    };
    listings.iter().map_while(cut).collect()
}
