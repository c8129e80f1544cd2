//! Drops the code and the labels that no sample has, so that what was filtered out is in no output.

use std::sync::Arc;

use super::code::{Code, FunctionId, LocationId, MappingId};
use super::labels::LabelsId;
use super::model::Profile;
use crate::util::intern::Slices;

/// The rows that are in use, in their order, and the new index of each old row.
fn used_rows<Row: Clone>(
    rows: &[Row],
    used: impl Iterator<Item = usize>,
) -> (Vec<Row>, Vec<usize>) {
    let mut is_used = vec![false; rows.len()];
    used.for_each(|index| is_used[index] = true);
    let mut kept = Vec::new();
    let mut new_indexes = Vec::with_capacity(rows.len());
    for (row, is_used) in rows.iter().zip(is_used) {
        new_indexes.push(kept.len());
        kept.extend(is_used.then(|| row.clone()));
    }
    (kept, new_indexes)
}

impl Profile {
    /// The profile with only the locations, functions, modules and labels of its samples. The
    /// module of the profiled program stays too.
    pub(crate) fn compacted(&self) -> Self {
        let old = &self.code;
        let in_samples = self.samples().flat_map(|sample| sample.locations());
        let (mut locations, location_indexes) =
            used_rows(&old.locations, in_samples.map(LocationId::index));
        let lines = locations.iter().flat_map(|location| &location.lines);
        let (functions, function_indexes) =
            used_rows(&old.functions, lines.map(|line| line.function.index()));
        let modules = locations.iter().filter_map(|location| location.mapping);
        let program = self.program().map(|_| 0);
        let (mappings, mapping_indexes) =
            used_rows(&old.mappings, modules.map(MappingId::index).chain(program));
        for location in &mut locations {
            location.mapping = location
                .mapping
                .map(|id| MappingId::new(mapping_indexes[id.index()]));
            for line in &mut location.lines {
                line.function = FunctionId::new(function_indexes[line.function.index()]);
            }
        }

        let mut samples = self.samples.rewritten(|stack, _, _| {
            for location in stack {
                *location = LocationId::new(location_indexes[location.index()]);
            }
            true
        });
        let mut labels = Slices::default();
        let mut label_ids = vec![None; self.labels.len()];
        for sample in self.samples() {
            label_ids[sample.labels.index()]
                .get_or_insert_with(|| LabelsId(labels.intern(self.labels.get(sample.labels.0))));
        }
        samples.relabel(|id| label_ids[id.index()].unwrap_or_default());

        Self {
            code: Arc::new(Code {
                strings: old.strings.clone(),
                mappings,
                functions,
                locations,
            }),
            samples: Arc::new(samples),
            labels: Arc::new(labels),
            header: self.header.clone(),
            as_printed: None,
        }
    }
}
