//! The graphs of a report, each with the words that explain it.

use super::stacks::has_code;
use crate::graph::Drawing;
use crate::profile::View;
use crate::render::svg::Picture;
use crate::{Message, Result, Wording};

pub(super) struct Figure {
    pub id: &'static str,
    pub name: &'static str,
    pub caption: &'static str,
    pub picture: Picture,
}

const THREADS: &str = "An arrow leads from a thread or an interrupt to the thread that it wakes. \
                       Threads are grouped by process.";
const JOINED: &str = "Waking code is above and waiting code below. A dashed arrow is a wakeup, a \
                      solid one a call, and a dotted one a call through functions that are left \
                      out.";
const CALLS: &str = "An arrow is a call, and a dotted one passes through functions that are left \
                     out. The larger a name, the more the function accounts for itself.";

/// A graph that is too large to lay out is left out, with the reason in `omissions`.
pub(super) fn figures(
    view: &View,
    threads: Option<&Drawing>,
    wording: &Wording,
    omissions: &mut Vec<Message>,
) -> Result<Vec<Figure>> {
    let code = Drawing::of_view(view)?;
    let threads = threads.map(|drawing| ("threads", "Threads", THREADS, drawing));
    let code = (has_code(view) && !code.nodes.is_empty()).then_some((
        "code",
        "Code",
        if view.is_joined() { JOINED } else { CALLS },
        &code,
    ));
    let mut figures = Vec::new();
    for (id, name, caption, drawing) in threads.into_iter().chain(code) {
        match Picture::new(drawing, wording) {
            Ok(picture) => figures.push(Figure {
                id,
                name,
                caption,
                picture,
            }),
            Err(cause) => {
                omissions.push(Message::from("A graph, because ") + cause.message() + ".")
            }
        }
    }
    Ok(figures)
}
