//! The lines above a report that say what it is of. They are raw text, for each writer to escape.

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use super::filter::given;
use super::units::{AUTO, Quantity};
use super::view::NO_SAMPLES;
use super::{Percent, Profile, ValueFormat, View, file_name};

impl Profile {
    /// When it was taken, in this machine's time zone.
    pub fn time(&self) -> Option<ZonedDateTime> {
        let time = Timestamp::from_nanosecond(self.time_ns.into())
            .ok()
            .filter(|_| self.time_ns != 0)?;
        Some(time.to_zoned_datetime(TimeZone::system()))
    }
}

impl View {
    /// The file name of the profiled program, if there is just one.
    pub fn program(&self) -> Option<&str> {
        let mapping = self
            .profile
            .code
            .mappings
            .first()
            .filter(|_| !self.profile.is_trace)?;
        Some(file_name(self.text(mapping.path))).filter(|name| !name.is_empty())
    }

    /// Such as `cpu` or `mean_delay`.
    pub fn sample_type(&self) -> String {
        let name = self.text(self.profile.sample_types[self.sample_index].name);
        if self.options.mean {
            format!("mean_{name}")
        } else {
            name.to_owned()
        }
    }

    pub fn sample_unit(&self) -> &str {
        self.text(self.profile.sample_types[self.sample_index].unit)
    }

    /// The lines of the comments that are meant to be seen. A trace's warnings are among them.
    pub fn remarks(&self) -> impl Iterator<Item = &str> {
        let comments = self
            .profile
            .comments
            .iter()
            .map(|&comment| self.text(comment));
        comments
            .filter(|comment| !comment.starts_with('#'))
            .flat_map(|comment| comment.split('\n'))
    }

    /// The program, the comments, the sample type, the time and the duration.
    pub fn description(&self, format: &ValueFormat) -> Vec<String> {
        let profile = &self.profile;
        let entry =
            |label: &str, value: &str| (!value.is_empty()).then(|| format!("{label}: {value}"));
        let main_module = profile.code.mappings.first().filter(|_| !profile.is_trace);
        let mut lines = Vec::new();
        lines.extend(self.program().and_then(|name| entry("File", name)));
        lines
            .extend(main_module.and_then(|mapping| entry("Build ID", self.text(mapping.build_id))));
        lines.extend(self.remarks().map(str::to_owned));
        lines.extend(entry("Type", &self.sample_type()));
        lines.extend(entry("Doc", self.text(profile.doc_url)));
        lines.extend(
            profile
                .time()
                .map(|time| format!("Time: {}", time.strftime("%Y-%m-%d %H:%M:%S %Z"))),
        );
        if profile.duration_ns != 0 {
            let busy = Quantity::new(self.total, self.sample_unit(), "nanoseconds");
            let load = match busy.symbol == "ns" && busy.number != 0.0 {
                true => format!("({:>6})", Percent(busy.number as i64, profile.duration_ns)),
                false => String::new(),
            };
            let duration = Quantity::new(profile.duration_ns, "ns", AUTO);
            lines.push(format!(
                "Duration: {duration}, Total samples = {} {load}",
                format.text(self.total)
            ));
        }
        lines.extend(
            self.emptiness
                .filter(|&reason| reason == NO_SAMPLES)
                .map(str::to_owned),
        );
        lines
    }

    /// The description, unless it is to be left out, and the active filters.
    pub fn legend(&self, format: &ValueFormat) -> Vec<String> {
        let mut lines = match (self.options.compact_labels, self.profile.is_trace) {
            (false, _) => self.description(format),
            (true, true) => self.remarks().map(str::to_owned).collect(),
            (true, false) => Vec::new(),
        };
        let filters = self.active_filters();
        if !filters.is_empty() {
            lines.push("Active filters:".to_owned());
        }
        for filter in filters {
            let end = filter.floor_char_boundary(80);
            lines.push(format!(
                "   {}{}",
                &filter[..end],
                if end < filter.len() { "…" } else { "" }
            ));
        }
        lines
    }

    /// Why the report is empty, if the legend does not say. pprof's own text reports leave it to a warning.
    pub fn emptiness_note(&self) -> Option<String> {
        self.emptiness
            .filter(|&reason| reason != NO_SAMPLES)
            .map(str::to_owned)
    }

    /// Such as `focus=parse`.
    pub fn active_filters(&self) -> Vec<String> {
        let options = &self.options;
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
        .collect()
    }
}
