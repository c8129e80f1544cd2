//! Decides what a report sees of a trace, and makes the one profile that it is written from.

use super::Query;
use crate::input::Opener;
use crate::messages::{Error, ErrorKind, Result, Warnings};
use crate::profile::{BaseKind, Profile, combine};
use crate::report::Report;
use crate::wakeups::{Frames, Layout, Needs, Shape, Side, Spelling, Weight};

impl Query {
    pub(super) fn weight(&self) -> Weight {
        let has_only_samples = self
            .inputs
            .wakeups
            .as_ref()
            .is_some_and(|wakeups| !wakeups.has_switches() && wakeups.has_cpu_samples());
        self.options.trace.weight.unwrap_or(if has_only_samples {
            Weight::Cpu
        } else {
            Weight::Wakeups
        })
    }

    pub(super) fn shape(&self, report: &Report) -> Shape {
        let options = &self.options.trace;
        let weight = self.weight();
        let per_second = !self.options.diff_base.is_empty() && !self.has_profile();
        let is_export = *report == Report::Pprof
            || (*report == Report::Callgrind && options.side != Some(Side::Both));
        let names_a_type = self
            .options
            .profile
            .sample_index
            .as_ref()
            .is_some_and(|index| index != "wakeups");
        // An export of a trace may be merged or compared with a trace, so both need its types.
        let meets_a_profile = self.has_profile();
        let is_drawn = matches!(report, Report::Dot | Report::Svg | Report::Html);
        let side = options
            .side
            .unwrap_or(if is_drawn { Side::Both } else { Side::Woken });
        let layout = match weight {
            _ if *report == Report::Firefox
                && options.timeline
                && self.bases.is_empty()
                && !meets_a_profile
                && !names_a_type
                && side != Side::Waker =>
            {
                Layout::Timeline
            }
            Weight::Wakeups if is_export || names_a_type || meets_a_profile => Layout::SixTypes,
            Weight::Cpu => Layout::Stacks(Side::Woken),
            _ => Layout::Stacks(side),
        };
        let frames = options.frames.unwrap_or(
            if meets_a_profile || matches!(report, Report::Pprof | Report::Traces | Report::Raw) {
                Frames::All
            } else {
                Frames::App
            },
        );
        // A mean is per wakeup, so it compares as it is.
        let leads_with_count =
            self.options.profile.mean && matches!(layout, Layout::Stacks(_)) && weight.is_time();
        Shape {
            layout,
            weight,
            frames,
            ids: options.ids,
            spelling: Spelling::Ours,
            per_second: per_second && !leads_with_count,
            leads_with_count,
        }
    }

    /// Checks that the traces have what is needed, and looks up its symbols.
    pub(crate) fn prepare_traces(&mut self, needs: Needs) -> Result<()> {
        let Opener {
            symbolizer,
            warnings,
            has_several_inputs,
            ..
        } = &mut self.opener;
        for inputs in [&mut self.inputs, &mut self.bases] {
            let names = inputs.names();
            let mut lacks = Warnings::default();
            let Some(wakeups) = &mut inputs.wakeups else {
                continue;
            };
            let is_usable = if needs == Needs::Stacks(Weight::Cpu) {
                wakeups.require_cpu_samples()
            } else {
                wakeups.require_wakeups(&mut lacks)
            };
            is_usable.map_err(|error| error.about(&names))?;
            warnings.extend(lacks.into_vec().into_iter().map(|lack| {
                if *has_several_inputs {
                    lack.about(&names)
                } else {
                    lack
                }
            }));
            wakeups.symbolize(needs, symbolizer, warnings);
        }
        Ok(())
    }

    /// Merges the inputs and subtracts the base. Traces must be prepared.
    pub(super) fn profile(&mut self, shape: Shape) -> Result<Profile> {
        let symbolizer = &mut self.opener.symbolizer;
        let warnings = &mut self.opener.warnings;
        let [inputs, bases] = [&mut self.inputs, &mut self.bases].map(|inputs| {
            inputs
                .profiles
                .iter_mut()
                .for_each(|profile| symbolizer.symbolize_profile(profile, warnings));
            let mut profiles = if self.is_for_one_report {
                std::mem::take(&mut inputs.profiles)
            } else {
                inputs.profiles.clone()
            };
            profiles.extend(
                inputs
                    .wakeups
                    .as_ref()
                    .map(|wakeups| wakeups.profile(shape)),
            );
            profiles
        });
        let kind = if self.options.diff_base.is_empty() {
            BaseKind::Subtract
        } else {
            BaseKind::Diff
        };
        let mut profile = combine(inputs, bases, kind, &self.options.profile)?;
        if self.options.trace.side == Some(Side::Waker) {
            let waker_all = profile.code.strings.intern("waker_all");
            if profile
                .sample_types
                .iter()
                .any(|kind| kind.name == waker_all)
            {
                profile.default_sample_type = waker_all;
            } else if self.inputs.wakeups.is_none() {
                return Err(Error::new(
                    ErrorKind::MissingData,
                    "--side waker needs a trace or its pprof export, and this profile has no wakers",
                ));
            }
        }
        if let Some(wakeups) = &self.inputs.wakeups {
            if shape.per_second {
                // Merging has added the base's duration, which no rate is of.
                profile.duration_ns = (wakeups.duration_s() * 1e9) as i64;
            }
            let rates = shape
                .per_second
                .then_some("Compared as rates: every value is per second.".to_owned());
            for comment in rates.into_iter().chain(
                self.warnings()
                    .iter()
                    .map(|warning| format!("Warning: {warning}")),
            ) {
                profile.comments.push(profile.code.strings.intern(&comment));
            }
        }
        Ok(profile)
    }
}
