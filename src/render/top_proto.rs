//! The rows of a top list as a profile, as pprof's `-topproto` writes them.

use std::io::Write;

use super::pprof::Pprof;
use super::renderer::Renderer;
use crate::Result;
use crate::graph::{CallGraph, Pruning};
use crate::profile::{Line, NewSample, ProfileBuilder, View};

/// A gzipped pprof profile with a sample for each row, and the sample types `cum` and `flat`.
#[derive(Clone, Copy, Debug, Default)]
pub struct TopProto;

impl Renderer for TopProto {
    fn render(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        let graph = CallGraph::for_list(view, Pruning::USUAL.unless_asked(view.options()));
        let unit = view.sample_type().unit;
        let mut builder = ProfileBuilder::new("cum", unit).and_sample_type("flat", unit);
        builder.set_time_ns(view.profile().time_ns());
        builder.set_duration_ns(view.profile().duration_ns());
        if let Some(kind) = view.profile().period_type() {
            builder.set_period(view.profile().period(), kind.name, kind.unit);
        }
        for node in graph.nodes().map(|row| graph.node(row)) {
            let frame = view.frame(node.frame);
            let location =
                builder.location(&[Line::new(frame.function()).at(frame.file(), frame.line())]);
            let values = [node.cum, node.flat].map(|amount| view.format().divided(amount.value()));
            builder.add(NewSample::new(&[location], &values))?;
        }
        Pprof.render(&builder.build(), out)
    }
}
