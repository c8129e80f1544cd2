//! The names and colours of the frames that a page's scripts show.

use indexmap::IndexSet;
use serde::Serialize;

use crate::profile::{FrameId, View};
use crate::render::flamegraph::{ROOT_NAME, Tint, brief_name};
use crate::render::svg::{MAX_NAME_CHARS, XmlText};

/// Frames of one name have one number, whichever view they are of. The root has 0.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct FrameNames {
    names: Vec<String>,
    /// Empty where that is the name.
    brief_names: Vec<String>,
    /// Places in the palette.
    colours: Vec<usize>,
    palette: Vec<String>,
    #[serde(skip)]
    whole_names: IndexSet<String, foldhash::fast::RandomState>,
}

impl FrameNames {
    pub fn new(view: &View) -> Self {
        Self {
            names: vec![ROOT_NAME.to_owned()],
            brief_names: vec![String::new()],
            colours: vec![0],
            palette: vec![Tint::of_frame(view, None).to_string()],
            whole_names: IndexSet::default(),
        }
    }

    pub fn number(&mut self, view: &View, frame: FrameId) -> u32 {
        let index = self
            .whole_names
            .get_index_of(view.name(frame))
            .unwrap_or_else(|| self.add(view, frame));
        index as u32 + 1
    }

    fn add(&mut self, view: &View, frame: FrameId) -> usize {
        let name = XmlText::capped(view.name(frame), MAX_NAME_CHARS).to_string();
        self.brief_names.push(
            Some(brief_name(view, frame).to_string())
                .filter(|brief| *brief != name)
                .unwrap_or_default(),
        );
        self.names.push(name);
        let colour = Tint::of_frame(view, Some(frame)).to_string();
        self.colours.push(
            self.palette
                .iter()
                .position(|known| *known == colour)
                .unwrap_or_else(|| {
                    self.palette.push(colour);
                    self.palette.len() - 1
                }),
        );
        self.whole_names.insert_full(view.name(frame).to_owned()).0
    }
}
