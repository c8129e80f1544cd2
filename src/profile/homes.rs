//! A profile with `~` for the home folders in it, for pages and pictures.

use std::borrow::Cow;
use std::sync::Arc;

use super::model::Profile;
use super::options::ProfileOptions;
use crate::util::intern::StrId;
use crate::util::text::without_homes;

impl ProfileOptions {
    /// Makes a view write home folders as `~`. The prefixes to trim then fit that spelling too.
    pub(crate) fn hide_homes(&mut self) {
        self.hides_homes = true;
        let prefixes = self
            .trim_paths
            .iter()
            .map(|prefix| without_homes(prefix).into_owned());
        self.trim_paths.extend(prefixes.collect::<Vec<_>>());
    }
}

impl Profile {
    pub(crate) fn without_homes(mut self) -> Self {
        let strings = &self.code.strings;
        let edit = |id: StrId| match without_homes(&strings[id]) {
            Cow::Owned(edited) => Some((id, edited)),
            Cow::Borrowed(_) => None,
        };
        let edits: Vec<_> = (0..strings.len())
            .map(StrId::new)
            .filter_map(edit)
            .collect();
        if edits.is_empty() {
            return self;
        }
        let code = Arc::make_mut(&mut self.code);
        let mut new_ids: Vec<_> = (0..code.strings.len()).map(StrId::new).collect();
        for (id, edited) in edits {
            new_ids[id.index()] = code.strings.intern(&edited);
        }

        let header = &mut self.header;
        let modules = code
            .mappings
            .iter_mut()
            .flat_map(|row| [&mut row.path, &mut row.debug_path]);
        let functions = (code.functions.iter_mut())
            .flat_map(|row| [&mut row.name, &mut row.system_name, &mut row.file]);
        let remarks = header.comments.iter_mut().chain(&mut header.caveats);
        for id in modules
            .chain(functions)
            .chain(remarks)
            .chain([&mut header.doc_url])
        {
            *id = new_ids[id.index()];
        }
        self.edit_labels(|labels, _| {
            for label in labels {
                label.text = new_ids[label.text.index()];
            }
        });
        self
    }
}
