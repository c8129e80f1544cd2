//! Adds profiles with the same sample types into one, matching their code by what it is, not by id.

use crate::profile::FunctionId;
use crate::profile::LineRow;
use foldhash::{HashMap, HashSet};

use super::code::{Code, LocationId, LocationRow, MappingId, MappingRow};
use super::code_index::CodeIndex;
use super::labels::{LabelRow, LabelsId};
use super::model::{Header, Profile, SampleTypeRow};
use super::samples::{Sample, Samples, WakersBuffer};
use super::units;
use crate::messages::Result;
use crate::util::intern::{Slices, StrId};

const PAGE_BYTES: u64 = 4096;

/// A module is the same wherever it was loaded.
#[derive(Debug, PartialEq, Eq, Hash)]
struct ModuleKey {
    build_id_or_path: StrId,
    offset: u64,
    pages: u64,
}

#[derive(Debug, Default)]
pub(super) struct Merger {
    header: Header,
    code: Code,
    samples: Samples,
    labels: Slices<LabelRow>,
    index: CodeIndex,
    mappings: HashMap<ModuleKey, MappingId>,
    comments: HashSet<StrId>,
    /// A sample's labels and then its stacks. Key `n` is row `n - 1`.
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
            .labels
            .iter()
            .map(|labels| self.labels(source, labels))
            .collect();
        let mut location_ids = vec![None; source.code.locations.len()];
        let mut function_ids = vec![None; source.code.functions.len()];
        let mut stack = Vec::new();
        let mut wakers = WakersBuffer::default();
        let mut key = Vec::new();
        for sample in source.samples().filter(has_weight) {
            let mut moved = |&id: &LocationId| {
                *location_ids[id.index()]
                    .get_or_insert_with(|| self.location(source, id, &mut function_ids))
            };
            stack.clear();
            stack.extend(sample.stack.iter().map(&mut moved));
            wakers.clear();
            for waker in sample.wakers.iter() {
                wakers.push(waker.iter().map(&mut moved));
            }
            let labels = label_ids[sample.labels.index()];
            let wakers = wakers.as_wakers();

            key.clear();
            key.extend([labels.0, stack.len() as u32]);
            key.extend(stack.iter().map(|location| location.0));
            key.extend(wakers.key());
            let row = self.sample_keys.intern(&key) as usize - 1;
            self.samples.add_to_row(
                row,
                Sample {
                    stack: &stack,
                    wakers,
                    labels,
                    ..sample
                },
            )?;
        }
        Ok(())
    }

    /// A profile with the sum's sample types, and nothing else.
    pub fn outline(&self) -> Profile {
        let mut code = Code::default();
        let mut copy = |id| code.strings.intern(&self.code.strings[id]);
        let types = self.header.sample_types.iter().map(|kind| SampleTypeRow {
            name: copy(kind.name),
            unit: copy(kind.unit),
        });
        let header = Header {
            sample_types: types.collect(),
            ..Header::default()
        };
        Profile::new(header, code, Samples::default(), Slices::default())
    }

    pub fn finish(self) -> Profile {
        drop(self.sample_keys);
        Profile::new(
            self.header,
            self.code,
            self.samples.filtered(has_weight),
            self.labels,
        )
    }

    fn string(&mut self, source: &Profile, id: StrId) -> StrId {
        self.code.strings.intern(source.text(id))
    }

    fn sample_type(&mut self, source: &Profile, kind: SampleTypeRow) -> SampleTypeRow {
        SampleTypeRow {
            name: self.string(source, kind.name),
            unit: self.string(source, kind.unit),
        }
    }

    /// The earliest time, the sum of the durations, the longest period and every comment.
    fn add_header(&mut self, source: &Profile) {
        let added = &source.header;
        if self.header.sample_types.is_empty() {
            self.header.sample_types = added
                .sample_types
                .iter()
                .map(|&kind| self.sample_type(source, kind))
                .collect();
            self.header.period_type = added.period_type.map(|kind| self.sample_type(source, kind));
            self.header.drop_frames = self.string(source, added.drop_frames);
            self.header.keep_frames = self.string(source, added.keep_frames);
            self.header.period = added.period;
        }
        if self.header.default_sample_type == StrId::default() {
            self.header.default_sample_type = self.string(source, added.default_sample_type);
        }
        if self.header.doc_url == StrId::default() {
            self.header.doc_url = self.string(source, added.doc_url);
        }
        for &old in &added.comments {
            let comment = self.string(source, old);
            if self.comments.insert(comment) {
                self.header.comments.push(comment);
                self.header
                    .caveats
                    .extend(added.caveats.contains(&old).then_some(comment));
            }
        }

        let sum = &mut self.header;
        if let (Some(from), Some(to)) = (added.period_type, sum.period_type)
            && let Some(ratio) = units::ratio(source.text(from.unit), &self.code.strings[to.unit])
        {
            sum.period = sum.period.max((added.period as f64 * ratio) as i64);
        }
        sum.time_ns = [sum.time_ns, added.time_ns]
            .into_iter()
            .filter(|&time| time != 0)
            .min()
            .unwrap_or(0);
        sum.duration_ns = sum.duration_ns.saturating_add(added.duration_ns);
        sum.is_system_wide |= added.is_system_wide;
        sum.has_base |= added.has_base;
    }

    fn labels(&mut self, source: &Profile, labels: &[LabelRow]) -> LabelsId {
        let copy = |label: &LabelRow| LabelRow {
            key: self.string(source, label.key),
            text: self.string(source, label.text),
            unit: self.string(source, label.unit),
            number: label.number,
        };
        let mut labels: Vec<_> = labels.iter().map(copy).collect();
        // Go writes a sample's labels in random order.
        labels.sort_by_key(|label| label.key);
        LabelsId(self.labels.intern(&labels))
    }

    fn mapping(&mut self, source: &Profile, mapping: &MappingRow) -> MappingId {
        let path = self.string(source, mapping.path);
        let build_id = self.string(source, mapping.build_id);
        let key = ModuleKey {
            build_id_or_path: if build_id == StrId::default() {
                path
            } else {
                build_id
            },
            offset: mapping.offset,
            pages: mapping
                .limit
                .wrapping_sub(mapping.start)
                .div_ceil(PAGE_BYTES),
        };
        let new = || {
            self.code.add_mapping(MappingRow {
                path,
                build_id,
                debug_path: StrId::default(),
                ..*mapping
            })
        };
        let id = *self.mappings.entry(key).or_insert_with(new);
        // Otherwise nobody would look up the addresses of a profile that came without names.
        self.code.mappings[id].has_functions &= mapping.has_functions;
        id
    }

    /// `function_ids` has the sum's id for each of the source's functions that has been met.
    fn location(
        &mut self,
        source: &Profile,
        id: LocationId,
        function_ids: &mut [Option<FunctionId>],
    ) -> LocationId {
        let old = &source.code.locations[id];
        let lines = old.lines.iter().map(|row| {
            let add = || {
                self.index
                    .line(&mut self.code, source.code.line(row))
                    .function
            };
            LineRow {
                function: *function_ids[row.function.index()].get_or_insert_with(add),
                ..*row
            }
        });
        let mut location = LocationRow {
            lines: lines.collect(),
            ..*old
        };
        if let Some(old) = old.mapping.map(|mapping| &source.code.mappings[mapping]) {
            let new = self.mapping(source, old);
            location.mapping = Some(new);
            location.address = location
                .address
                .wrapping_sub(old.start)
                .wrapping_add(self.code.mappings[new].start);
        }
        self.index.location_row(&mut self.code, location)
    }
}

fn has_weight(sample: &Sample<'_>) -> bool {
    sample.values.iter().any(|&value| value != 0)
}
