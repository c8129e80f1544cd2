//! The samples of a legacy profile, whose stacks are bare addresses until its end has been read.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::memory_map::MemoryMap;
use super::text::{NumberedLine, address};
use crate::messages::Result;
use crate::messages::limits::check_depth;
use crate::profile::builder::{NewSample, ProfileBuilder};
use crate::profile::code::LocationId;
use crate::profile::labels::Label;
use crate::profile::location::Line;
use crate::profile::model::Profile;

/// The frames of the profiler itself, which reports leave out with all that they call.
#[derive(Clone, Copy)]
pub(crate) struct Overhead {
    pub dropped: &'static str,
    pub kept: &'static str,
    /// A part of the name of its library, whose frames go even if they have no names.
    pub library: Option<&'static str>,
}

impl Overhead {
    pub const SAMPLER: Self = Self {
        dropped: "ProfileData::(Add|prof_handler)|CpuProfiler::prof_handler|__pthread_sighandler|__restore",
        kept: "",
        library: None,
    };
}

#[derive(Default)]
pub(crate) struct DraftSample<'a> {
    pub values: Vec<i64>,
    /// Innermost first.
    pub addresses: Vec<u64>,
    /// The mean size of its allocations.
    pub bytes: Option<i64>,
    /// Those of a goroutine.
    pub labels: BTreeMap<String, String>,
    /// The frames that Go prints below it, for people to read.
    pub printed: Vec<Line<'a>>,
}

pub(crate) struct LegacyDraft<'a> {
    /// The builder has the sample types and the period.
    pub builder: ProfileBuilder,
    pub samples: Vec<DraftSample<'a>>,
    /// A Java profile has numbers in place of addresses, and says what each stands for.
    pub names: Option<HashMap<u64, Line<'a>>>,
    overhead: Overhead,
}

impl<'a> LegacyDraft<'a> {
    pub fn new(builder: ProfileBuilder, overhead: Overhead) -> Self {
        Self {
            builder,
            samples: Vec::new(),
            names: None,
            overhead,
        }
    }

    pub fn add(&mut self, values: &[i64], addresses: Vec<u64>, bytes: Option<i64>) {
        self.samples.push(DraftSample {
            values: values.to_vec(),
            addresses,
            bytes,
            ..DraftSample::default()
        });
    }

    /// Takes a comment, which may be a frame such as `#  0x4a1b  main.work+0x2b  /src/main.go:12`.
    /// Returns `false` for any other line.
    pub fn add_comment(&mut self, line: NumberedLine<'a>) -> bool {
        let frame = || {
            let (first, rest) = line
                .text
                .strip_prefix('#')?
                .trim_start()
                .split_once(char::is_whitespace)?;
            address(first)?;
            let (function, rest) = rest.trim_start().split_once("+0x")?;
            let (file, number) = rest
                .split_once(char::is_whitespace)?
                .1
                .trim_start()
                .rsplit_once(':')?;
            Some(Line::new(function).at(file, number.parse().ok()?))
        };
        if let Some(sample) = self.samples.last_mut() {
            sample.printed.extend(frame());
            if let Some(labels) = line.text.strip_prefix("# labels:") {
                sample.labels = serde_json::from_str(labels).unwrap_or_default();
            }
        }
        line.text.starts_with('#')
    }

    /// A profiler that walks the stack from a signal handler can give the first frame twice.
    pub fn drop_repeated_first_frames(&mut self) {
        for sample in &mut self.samples {
            if matches!(sample.addresses[..], [first, second, ..] if first == second.wrapping_add(1))
            {
                sample.addresses.remove(1);
            }
        }
    }

    pub fn finish(self, memory_map: &[NumberedLine<'_>]) -> Result<Profile> {
        let mut depths = self.samples.iter().map(|sample| sample.addresses.len());
        depths.try_for_each(check_depth)?;
        let mut builder = self.builder.clone();
        let mut map = MemoryMap::parse(memory_map);
        if self.names.is_none() {
            map.cover(
                self.samples
                    .iter()
                    .flat_map(|sample| &sample.addresses)
                    .copied(),
            );
            map.modules().for_each(|module| builder.add_module(module));
        }
        let mut locations = HashMap::default();
        let mut profile = self.build(builder, |builder, sample| {
            let mut locate = |address| match (
                self.names.as_ref().map(|names| names.get(&address)),
                map.find(address),
            ) {
                (Some(Some(&line)), _) => builder.location(&[Line {
                    system_name: line.function,
                    ..line
                }]),
                (_, Some(module)) => builder.location_in(module, address, &[]),
                (_, None) => builder.bare_location(address),
            };
            let is_overhead = |address: &&u64| {
                let module = self.overhead.library.zip(map.find(**address));
                module.is_some_and(|(library, module)| module.path.contains(library))
            };
            let addresses = sample.addresses.iter().skip_while(is_overhead);
            addresses
                .map(|&address| *locations.entry(address).or_insert_with(|| locate(address)))
                .collect()
        })?;
        if self.samples.iter().any(|sample| !sample.printed.is_empty()) {
            let printed = self.build(self.builder.clone(), |builder, sample| {
                sample
                    .printed
                    .iter()
                    .map(|&line| builder.location(&[line]))
                    .collect()
            })?;
            profile.as_printed = Some(Arc::new(printed));
        }
        Ok(profile)
    }

    fn build(
        &self,
        mut builder: ProfileBuilder,
        mut stack_of: impl FnMut(&mut ProfileBuilder, &DraftSample<'_>) -> Vec<LocationId>,
    ) -> Result<Profile> {
        for sample in &self.samples {
            let stack = stack_of(&mut builder, sample);
            let texts = sample
                .labels
                .iter()
                .map(|(key, value)| Label::text(key, value));
            let labels: Vec<_> = texts
                .chain(sample.bytes.map(|bytes| Label::number("bytes", bytes, "")))
                .collect();
            builder.add(NewSample::new(&stack, &sample.values).labels(&labels))?;
        }
        let mut profile = builder.build();
        profile.header.drop_frames = profile.intern(self.overhead.dropped);
        profile.header.keep_frames = profile.intern(self.overhead.kept);
        Ok(profile)
    }
}
