//! Every table of the profile. Rows are numbered from 1, whatever ids the file gave them.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::lines::write_lines;
use crate::Result;
use crate::profile::{
    FOLDED_JOINT, LabelValue, LabelsId, Location, Mapping, Profile, Quantity, SampleType, View,
};
use crate::render::renderer::Renderer;
use crate::util::text::exact_date_time;

/// The whole profile as text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Raw;

impl Renderer for Raw {
    fn render(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        let profile = &view.profile().flattened(FOLDED_JOINT);
        write_lines(header(profile), out)?;
        write_samples(profile, out)?;
        writeln!(out, "Locations")?;
        for location in profile.locations() {
            write_lines(location_lines(location), out)?;
        }
        writeln!(out, "Mappings")?;
        let mappings = (1..).zip(profile.mappings());
        Ok(write_lines(
            mappings.map(|(id, mapping)| mapping_line(id, mapping)),
            out,
        )?)
    }
}

fn header(profile: &Profile) -> Vec<String> {
    let mut lines: Vec<_> = profile
        .comments()
        .map(|text| format!("Comment: {text}"))
        .collect();
    if !profile.doc_url().is_empty() {
        lines.push(format!("Doc: {}", profile.doc_url()));
    }
    let period_type = profile.period_type().unwrap_or_default();
    lines.push(format!(
        "PeriodType: {} {}",
        period_type.name, period_type.unit
    ));
    lines.push(format!("Period: {}", profile.period()));
    lines.extend(exact_date_time(profile.time_ns()).map(|time| format!("Time: {time}")));
    if profile.duration_ns() != 0 {
        lines.push(format!(
            "Duration: {}",
            Quantity::fitted(profile.duration_ns(), "ns")
        ));
    }
    let describe = |kind: SampleType<'_>| {
        let mark = if kind.name == profile.default_sample_type() {
            "[dflt]"
        } else {
            ""
        };
        format!("{}/{}{mark}", kind.name, kind.unit)
    };
    lines.push("Samples:".to_owned());
    lines.push(
        profile
            .sample_types()
            .map(describe)
            .collect::<Vec<_>>()
            .join(" "),
    );
    lines
}

fn write_samples(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let labels: Vec<_> = profile
        .label_sets()
        .map(|set| label_lines(profile, set))
        .collect();
    for sample in profile.samples() {
        sample
            .values
            .iter()
            .try_for_each(|value| write!(out, " {value:>10}"))?;
        write!(out, ": ")?;
        sample
            .stack
            .iter()
            .try_for_each(|location| write!(out, "{} ", location.index() + 1))?;
        writeln!(out)?;
        write_lines(&labels[sample.labels.index()], out)?;
    }
    Ok(())
}

/// A line for the texts, and one for the numbers.
fn label_lines(profile: &Profile, set: LabelsId) -> Vec<String> {
    let mut texts = BTreeMap::<_, Vec<_>>::new();
    let mut numbers = BTreeMap::<_, Vec<_>>::new();
    for label in profile.labels(set) {
        let (keys, value) = match label.value {
            LabelValue::Text(text) => (&mut texts, text.to_owned()),
            LabelValue::Number(number, "") => (&mut numbers, number.to_string()),
            LabelValue::Number(number, unit) => (&mut numbers, format!("{number} {unit}")),
        };
        keys.entry(label.key).or_default().push(value);
    }
    let line = |keys: BTreeMap<&str, Vec<String>>| {
        let entries: Vec<_> = keys
            .iter()
            .map(|(key, values)| format!("{key}:[{}]", values.join(" ")))
            .collect();
        format!("{:16}{}", "", entries.join(" "))
    };
    [texts, numbers]
        .into_iter()
        .filter(|keys| !keys.is_empty())
        .map(line)
        .collect()
}

fn location_lines(location: Location<'_>) -> Vec<String> {
    let id = location.id().index() + 1;
    let mapping = location
        .mapping_id()
        .map_or(String::new(), |id| format!("M={} ", id.index() + 1));
    let folded = if location.is_folded() { "[F] " } else { "" };
    let head = format!("{id:>6}: {:#x} {mapping}{folded}", location.address());
    if location.lines().len() == 0 {
        return vec![head];
    }
    let margins = std::iter::once(head.as_str()).chain(std::iter::repeat("             "));
    let lines = margins.zip(location.lines()).map(|(margin, line)| {
        let alias = if line.function == line.system_name {
            String::new()
        } else {
            format!("({})", line.system_name)
        };
        format!(
            "{margin}{} {}:{}:{} s={}{alias}",
            line.function, line.file, line.line, line.column, line.start_line
        )
    });
    lines.collect()
}

fn mapping_line(id: usize, mapping: Mapping<'_>) -> String {
    let flags = [
        (mapping.has_functions, "[FN]"),
        (mapping.has_filenames, "[FL]"),
        (mapping.has_line_numbers, "[LN]"),
        (mapping.has_inline_frames, "[IN]"),
    ];
    let flags: String = flags
        .into_iter()
        .filter_map(|(is_set, mark)| is_set.then_some(mark))
        .collect();
    let Mapping {
        start,
        limit,
        offset,
        path,
        build_id,
        ..
    } = mapping;
    format!("{id}: {start:#x}/{limit:#x}/{offset:#x} {path} {build_id} {flags}")
}
