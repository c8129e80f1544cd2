//! Adds profiles with the same sample types into one, matching their code by what it is, not by id.

use foldhash::{HashMap, HashSet};

use super::{
    Function, FunctionId, Label, LabelsId, Line, Location, LocationId, Mapping, MappingId, Profile,
    Sample, ValueType, units,
};
use crate::intern::{Slices, StrId};
use crate::messages::Result;

/// A module is the same wherever it was loaded: (build id or else path, file offset, size in pages).
type ModuleKey = (StrId, u64, u64);

#[derive(Default)]
pub(super) struct Merger {
    sum: Profile,
    mappings: HashMap<ModuleKey, MappingId>,
    functions: HashMap<Function, FunctionId>,
    locations: HashMap<Location, LocationId>,
    comments: HashSet<StrId>,
    /// A sample's labels and then its stack. Key `n` is row `n - 1`.
    sample_keys: Slices<u32>,
}

impl Merger {
    pub fn add(&mut self, source: &Profile) -> Result<()> {
        self.add_header(source);
        if let Some(program) = source
            .code
            .mappings
            .first()
            .filter(|_| self.mappings.is_empty())
        {
            self.mapping(source, program);
        }
        let label_ids: Vec<_> = source
            .label_sets()
            .map(|labels| self.labels(source, labels))
            .collect();
        let mut location_ids = vec![None; source.code.locations.len()];
        let mut stack = Vec::new();
        let mut key = Vec::new();
        for sample in source.samples.iter().filter(has_weight) {
            stack.clear();
            stack.extend(sample.stack.iter().map(|&location| {
                *location_ids[location.index()]
                    .get_or_insert_with(|| self.location(source, location))
            }));
            let labels = label_ids[sample.labels.index()];
            key.clear();
            key.push(labels.0);
            key.extend(stack.iter().map(|location| location.0));
            let row = self.sample_keys.intern(&key) as usize - 1;
            self.sum.samples.add_to_row(
                row,
                Sample {
                    stack: &stack,
                    labels,
                    ..sample
                },
            )?;
        }
        Ok(())
    }

    pub fn finish(self) -> Profile {
        let mut sum = self.sum;
        drop(self.sample_keys);
        sum.samples.retain(has_weight);
        sum
    }

    fn string(&mut self, source: &Profile, id: StrId) -> StrId {
        self.sum.code.strings.intern(&source.code.strings[id])
    }

    fn value_type(&mut self, source: &Profile, kind: ValueType) -> ValueType {
        ValueType {
            name: self.string(source, kind.name),
            unit: self.string(source, kind.unit),
        }
    }

    /// The earliest time, the sum of the durations, the longest period and every comment.
    fn add_header(&mut self, source: &Profile) {
        if self.sum.sample_types.is_empty() {
            self.sum.sample_types = source
                .sample_types
                .iter()
                .map(|&kind| self.value_type(source, kind))
                .collect();
            self.sum.period_type = source.period_type.map(|kind| self.value_type(source, kind));
            self.sum.drop_frames = self.string(source, source.drop_frames);
            self.sum.keep_frames = self.string(source, source.keep_frames);
            self.sum.period = source.period;
        }
        if self.sum.default_sample_type == StrId::default() {
            self.sum.default_sample_type = self.string(source, source.default_sample_type);
        }
        if self.sum.doc_url == StrId::default() {
            self.sum.doc_url = self.string(source, source.doc_url);
        }
        for &comment in &source.comments {
            let comment = self.string(source, comment);
            if self.comments.insert(comment) {
                self.sum.comments.push(comment);
            }
        }
        let sum = &mut self.sum;
        if let (Some(from), Some(to)) = (source.period_type, sum.period_type)
            && let Some(ratio) =
                units::ratio(&source.code.strings[from.unit], &sum.code.strings[to.unit])
        {
            sum.period = sum.period.max((source.period as f64 * ratio) as i64);
        }
        sum.time_ns = [sum.time_ns, source.time_ns]
            .into_iter()
            .filter(|&time| time != 0)
            .min()
            .unwrap_or(0);
        sum.duration_ns = sum.duration_ns.saturating_add(source.duration_ns);
        sum.is_trace |= source.is_trace;
    }

    fn labels(&mut self, source: &Profile, labels: &[Label]) -> LabelsId {
        let copy = |label: &Label| {
            let [key, text, unit] =
                [label.key, label.text, label.unit].map(|id| self.string(source, id));
            Label {
                key,
                text,
                unit,
                ..*label
            }
        };
        let mut labels: Vec<_> = labels.iter().map(copy).collect();
        // Go writes a sample's labels in random order.
        labels.sort_by_key(|label| label.key);
        LabelsId(self.sum.labels.intern(&labels))
    }

    fn mapping(&mut self, source: &Profile, mapping: &Mapping) -> MappingId {
        let path = self.string(source, mapping.path);
        let build_id = self.string(source, mapping.build_id);
        let identity = if build_id == StrId::default() {
            path
        } else {
            build_id
        };
        let key = (
            identity,
            mapping.offset,
            mapping.limit.wrapping_sub(mapping.start).div_ceil(4096),
        );
        *self.mappings.entry(key).or_insert_with(|| {
            self.sum.code.add_mapping(Mapping {
                path,
                build_id,
                ..*mapping
            })
        })
    }

    fn function(&mut self, source: &Profile, id: FunctionId) -> FunctionId {
        let old = &source.code.functions[id];
        let [name, system_name, file] =
            [old.name, old.system_name, old.file].map(|id| self.string(source, id));
        let function = Function {
            name,
            system_name,
            file,
            ..*old
        };
        *self
            .functions
            .entry(function)
            .or_insert_with_key(|function| self.sum.code.add_function(function.clone()))
    }

    fn location(&mut self, source: &Profile, id: LocationId) -> LocationId {
        let mut location = source.code.locations[id].clone();
        if let Some(old) = location
            .mapping
            .map(|mapping| &source.code.mappings[mapping])
        {
            let new = self.mapping(source, old);
            location.mapping = Some(new);
            location.address = location
                .address
                .wrapping_sub(old.start)
                .wrapping_add(self.sum.code.mappings[new].start);
        }
        for Line { function, .. } in &mut location.lines {
            *function = self.function(source, *function);
        }
        *self
            .locations
            .entry(location)
            .or_insert_with_key(|location| self.sum.code.add_location(location.clone()))
    }
}

fn has_weight(sample: &Sample<'_>) -> bool {
    sample.values.iter().any(|&value| value != 0)
}
