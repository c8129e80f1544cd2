//! The lines above a report that say what it is of. They are raw text, for each renderer to escape.

use super::filter::given;
use super::model::SampleType;
use super::units::{Quantity, ValueFormat};
use super::view::{Emptiness, View};
use crate::util::text::{Percent, date_time, file_name, without_homes};

const MAX_FILTER_BYTES: usize = 80;

impl View {
    /// The file name of the profiled program, if there is just one.
    pub fn program(&self) -> Option<&str> {
        Some(file_name(self.profile().program()?.path)).filter(|name| !name.is_empty())
    }

    /// The sample type that is shown.
    pub fn sample_type(&self) -> SampleType<'_> {
        self.profile()
            .sample_types()
            .nth(self.sample_index())
            .unwrap_or_default()
    }

    /// What the amounts are, such as `cpu` or `mean_delay`.
    pub fn measure(&self) -> String {
        let name = self.sample_type().name;
        if self.options().mean {
            format!("mean_{name}")
        } else {
            name.to_owned()
        }
    }

    /// The lines of the comments that are meant to be seen, caveats included.
    pub(crate) fn remarks(&self) -> impl Iterator<Item = &str> {
        let comments = self
            .profile()
            .comments()
            .filter(|comment| !comment.starts_with('#'));
        comments.flat_map(|comment| comment.split('\n'))
    }

    /// The program, the comments, the sample type, the time and the duration.
    pub fn description(&self, format: &ValueFormat) -> Vec<String> {
        let profile = self.profile();
        let entry =
            |label: &str, value: &str| (!value.is_empty()).then(|| format!("{label}: {value}"));
        let mut lines = Vec::new();
        lines.extend(self.program().and_then(|name| entry("File", name)));
        lines.extend(
            profile
                .program()
                .and_then(|program| entry("Build ID", program.build_id)),
        );
        lines.extend(self.remarks().map(str::to_owned));
        lines.extend(entry("Type", &self.measure()));
        lines.extend(entry("Doc", profile.doc_url()));
        lines.extend(date_time(profile.time_ns()).and_then(|time| entry("Time", &time)));
        if profile.duration_ns() != 0 {
            let busy = Quantity::new(self.total(), self.sample_type().unit, "nanoseconds");
            let load = match busy.symbol == "ns" && busy.number != 0.0 && self.has_shares() {
                true => format!(
                    "({:>6})",
                    Percent(busy.number as i64, profile.duration_ns())
                ),
                false => String::new(),
            };
            let duration = Quantity::fitted(profile.duration_ns(), "ns");
            let total = format.text(self.total());
            lines.push(format!(
                "Duration: {duration}, Total samples = {total} {load}"
            ));
        }
        if self.emptiness() == Some(Emptiness::NoSamples) {
            lines.push(Emptiness::NoSamples.to_string());
        }
        lines
    }

    /// How much of the total a report shows. `parts` names what it is made of, such as `nodes`.
    pub(crate) fn showing(&self, parts: &str, shown: i64, format: &ValueFormat) -> String {
        let [amount, whole] = [shown, self.total()].map(|value| format.text(value));
        if self.has_shares() {
            let share = Percent(shown, self.total());
            format!("Showing {parts} accounting for {amount}, {share} of {whole} total")
        } else {
            format!("Showing means; that of all samples is {whole}")
        }
    }

    /// The description, or with compact labels only the caveats, and then the active filters.
    pub fn legend(&self, format: &ValueFormat) -> Vec<String> {
        let mut lines = match self.options().compact_labels {
            true => self.profile().caveats().map(str::to_owned).collect(),
            false => self.description(format),
        };
        let filters = self.active_filters();
        if !filters.is_empty() {
            lines.push("Active filters:".to_owned());
        }
        for filter in filters {
            let end = filter.floor_char_boundary(MAX_FILTER_BYTES);
            lines.push(format!(
                "   {}{}",
                &filter[..end],
                if end < filter.len() { "…" } else { "" }
            ));
        }
        lines
    }

    /// Why the report is empty, if the legend does not say. pprof's own text reports leave it to a
    /// warning.
    pub(crate) fn emptiness_note(&self) -> Option<String> {
        self.emptiness()
            .filter(|&reason| reason != Emptiness::NoSamples)
            .map(|reason| reason.to_string())
    }

    /// Such as `focus=parse`.
    pub(crate) fn active_filters(&self) -> Vec<String> {
        let options = self.options();
        [
            ("focus", &options.focus),
            ("ignore", &options.ignore),
            ("hide", &options.hide),
            ("show", &options.show),
            ("show_from", &options.show_from),
            ("tagfocus", &options.tag_focus),
            ("tagignore", &options.tag_ignore),
            ("tagshow", &options.tag_show),
            ("taghide", &options.tag_hide),
        ]
        .into_iter()
        .filter_map(|(name, option)| Some(format!("{name}={}", given(option)?)))
        .map(|filter| {
            if options.hides_homes {
                without_homes(&filter).into_owned()
            } else {
                filter
            }
        })
        .collect()
    }
}
