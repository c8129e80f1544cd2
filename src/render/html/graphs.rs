//! The call graphs of a report, each with the words that explain it.

use askama::Template;
use rayon::prelude::*;

use super::measures::Measure;
use super::stacks::has_code;
use crate::graph::Drawing;
use crate::render::svg::Picture;
use crate::{Error, Message, Result, Wording};

#[derive(Template)]
#[template(path = "html/figure.html")]
pub(super) struct Figure {
    /// The id of the measure that a graph of code is of.
    pub measure: String,
    caption: String,
    picture: Picture,
}

const JOINED: &str = "Waking code is above and waiting code below. A dashed arrow is a wakeup, a \
    solid one a call, and a dotted one a call through functions that are left out.";
const CALLS: &str = "An arrow is a call, and a dotted one passes through functions that are left \
    out. The larger a name, the more the function accounts for itself.";
const CHANGES: &str = " Red grew, green shrank, and grey changed by under 2%.";

impl Figure {
    /// `None` if the view has no code to draw.
    pub fn of_code(measure: &Measure, wording: &Wording) -> Result<Option<Self>> {
        let view = &measure.view;
        let drawing = Drawing::of_view(view)?;
        if !has_code(view) || drawing.nodes.is_empty() {
            return Ok(None);
        }
        let is_joined =
            view.is_joined() && view.samples().any(|(sample, _)| !sample.wakers.is_empty());
        Ok(Some(Self {
            measure: measure.id.clone(),
            caption: [
                if is_joined { JOINED } else { CALLS },
                if view.is_diff() { CHANGES } else { "" },
            ]
            .concat(),
            picture: Picture::new(&drawing, wording)?,
        }))
    }
}

/// A graph that cannot be laid out is left out, with the reason in `omissions`.
pub(super) fn figures(
    measures: &[Measure],
    wording: &Wording,
    omissions: &mut Vec<Message>,
) -> Vec<Figure> {
    let of_code: Vec<_> = measures
        .par_iter()
        .map(|measure| Figure::of_code(measure, wording))
        .collect();
    let mut figures = Vec::new();
    for figure in of_code {
        match figure {
            Ok(figure) => figures.extend(figure),
            Err(cause) => omissions.push(omission(&cause)),
        }
    }
    omissions.dedup();
    figures
}

pub(super) fn omission(cause: &Error) -> Message {
    Message::from("A graph, because ") + cause.message() + "."
}
