//! `raw`: every table of the profile. Rows are numbered from 1, whatever ids the file gave them.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::write_lines;
use crate::Result;
use crate::profile::units::{AUTO, Quantity};
use crate::profile::{Label, Location, Mapping, ValueType, View};

pub(crate) fn raw(view: &View, out: &mut dyn Write) -> Result<()> {
    write_lines(header(view), out)?;
    write_samples(view, out)?;
    writeln!(out, "Locations")?;
    for (id, location) in (1..).zip(&view.profile.code.locations) {
        write_lines(location_lines(view, id, location), out)?;
    }
    writeln!(out, "Mappings")?;
    Ok(write_lines(
        (1..)
            .zip(&view.profile.code.mappings)
            .map(|(id, mapping)| mapping_line(view, id, mapping)),
        out,
    )?)
}

fn header(view: &View) -> Vec<String> {
    let profile = &view.profile;
    let mut lines: Vec<_> = profile
        .comments
        .iter()
        .map(|&text| format!("Comment: {}", view.text(text)))
        .collect();
    lines.extend(
        Some(view.text(profile.doc_url))
            .filter(|url| !url.is_empty())
            .map(|url| format!("Doc: {url}")),
    );
    let period_type = profile.period_type.unwrap_or_default();
    lines.push(format!(
        "PeriodType: {} {}",
        view.text(period_type.name),
        view.text(period_type.unit)
    ));
    lines.push(format!("Period: {}", profile.period));
    lines.extend(
        profile
            .time()
            .map(|time| format!("Time: {}", time.strftime("%Y-%m-%d %H:%M:%S%.f %z %Z"))),
    );
    if profile.duration_ns != 0 {
        lines.push(format!(
            "Duration: {}",
            Quantity::new(profile.duration_ns, "ns", AUTO)
        ));
    }
    let describe = |kind: &ValueType| {
        let mark = if kind.name == profile.default_sample_type {
            "[dflt]"
        } else {
            ""
        };
        format!("{}/{}{mark}", view.text(kind.name), view.text(kind.unit))
    };
    lines.extend([
        "Samples:".to_owned(),
        profile
            .sample_types
            .iter()
            .map(describe)
            .collect::<Vec<_>>()
            .join(" "),
    ]);
    lines
}

fn write_samples(view: &View, out: &mut dyn Write) -> io::Result<()> {
    let lines = |labels| {
        [Label::is_text, Label::is_number].map(|is_kind| label_line(view, labels, is_kind))
    };
    let labels: Vec<_> = view.profile.label_sets().map(lines).collect();
    for sample in view.profile.samples.iter() {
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
        write_lines(labels[sample.labels.index()].iter().flatten(), out)?;
    }
    Ok(())
}

fn label_line(view: &View, labels: &[Label], is_kind: fn(&Label) -> bool) -> Option<String> {
    let mut keys = BTreeMap::<_, Vec<_>>::new();
    for label in labels.iter().filter(|label| is_kind(label)) {
        keys.entry(view.text(label.key)).or_default().push(
            match (view.text(label.text), view.text(label.unit)) {
                ("", "") => label.number.to_string(),
                ("", unit) => format!("{} {unit}", label.number),
                (text, _) => text.to_owned(),
            },
        );
    }
    let entries: Vec<_> = keys
        .into_iter()
        .map(|(key, values)| format!("{key}:[{}]", values.join(" ")))
        .collect();
    (!entries.is_empty()).then(|| format!("{:16}{}", "", entries.join(" ")))
}

fn location_lines(view: &View, id: usize, location: &Location) -> Vec<String> {
    let mapping = location.mapping.map_or(String::new(), |mapping| {
        format!("M={} ", mapping.index() + 1)
    });
    let head = format!(
        "{id:>6}: {:#x} {mapping}{}",
        location.address,
        if location.is_folded { "[F] " } else { "" }
    );
    if location.lines.is_empty() {
        return vec![head];
    }
    let margins = std::iter::once(head.as_str()).chain(std::iter::repeat("             "));
    let lines = margins.zip(&location.lines).map(|(margin, line)| {
        let function = &view.profile.code.functions[line.function];
        let [name, system_name, file] =
            [function.name, function.system_name, function.file].map(|id| view.text(id));
        let alias = if name == system_name {
            String::new()
        } else {
            format!("({system_name})")
        };
        format!(
            "{margin}{name} {file}:{}:{} s={}{alias}",
            line.line, line.column, function.start_line
        )
    });
    lines.collect()
}

fn mapping_line(view: &View, id: usize, mapping: &Mapping) -> String {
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
    let path = view.text(mapping.path);
    let build_id = view.text(mapping.build_id);
    format!(
        "{id}: {:#x}/{:#x}/{:#x} {path} {build_id} {flags}",
        mapping.start, mapping.limit, mapping.offset
    )
}
