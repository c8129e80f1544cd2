//! The sample types of a profile or the weights of a trace, among which the reader chooses.

use super::page::Page;
use crate::profile::View;
use crate::render::svg::XmlText;

/// Each has a graph of its own, which takes time and room.
const MOST_MEASURES: usize = 8;

pub(super) struct Measure {
    /// The value that chooses it in the URL. The first has none.
    pub id: String,
    pub label: XmlText,
    /// The option that chooses it, and that option's value.
    pub option: Option<(&'static str, String)>,
    pub view: View,
}

/// The key in the URL.
pub(super) fn key(page: &Page) -> &'static str {
    if page.trace.is_some() {
        "weight"
    } else {
        "sample_index"
    }
}

impl Measure {
    /// The one that a report opens with.
    pub fn first(view: &View) -> Self {
        Self {
            id: String::new(),
            label: label(&view.measure()),
            option: None,
            view: view.clone(),
        }
    }

    pub fn all(page: &Page) -> Vec<Self> {
        let of_weight = |(name, view): &(String, View)| Self {
            id: name.clone(),
            label: label(if name == "ran" {
                "wakeups, by the code that ran"
            } else {
                name
            }),
            option: Some((if name == "ran" { "side" } else { "weight" }, name.clone())),
            view: view.clone(),
        };
        let of_type = |index| {
            let view = page.view.with_sample_index(index).ok()?;
            let name = view.sample_type().name;
            let id = if name.is_empty() {
                index.to_string()
            } else {
                name.to_owned()
            };
            Some(Self {
                label: label(&view.measure()),
                option: Some(("sample_index", id.clone())),
                id,
                view,
            })
        };
        let mut all = vec![Self::first(&page.view)];
        match &page.trace {
            Some(trace) => all.extend(trace.other_weights.iter().map(of_weight)),
            None => {
                let others = (0..page.view.profile().sample_types().len())
                    .filter(|&index| index != page.view.sample_index());
                all.extend(others.take(MOST_MEASURES - 1).filter_map(of_type));
            }
        }
        all
    }
}

fn label(text: &str) -> XmlText {
    XmlText::capped(text, 60)
}
