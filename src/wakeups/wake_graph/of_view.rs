//! Makes the wake graph of a profile whose samples join a woken stack to its waker's.

use petgraph::graph::NodeIndex;

use super::builder::{BoxKey, End, WakeGraphBuilder};
use super::model::{BoxKind, CodeRole, RowCode, WakeCost, WakeGraph};
use super::wait_kinds::wait_kind;
use crate::messages::{Error, ErrorKind, Result};
use crate::profile::{Frame, FrameKind, Layer, Line, LocationId, View};
use crate::wakeups::names::UNKNOWN_WAKER;
use crate::wakeups::own_code::code_owner;
use crate::wakeups::own_code::known_code::CodeOwner;

impl WakeGraph {
    /// The graph of a view's joined samples. A stack's box is its thread frame, or else its
    /// outermost frame. A sample does not tell which other sample set its waker running, so a row's
    /// cum has only what its own samples set off.
    ///
    /// # Errors
    ///
    /// If no sample has a waker, or the view is a diff.
    pub fn new(view: &View) -> Result<Self> {
        if !view.is_joined() {
            let cause =
                "a wake graph needs a trace or joined stacks, and this profile has no wakers";
            return Err(Error::new(ErrorKind::MissingData, cause));
        } else if view.is_diff() {
            let cause = "a wake graph compares traces, and this is a diff of profiles";
            return Err(Error::new(ErrorKind::InvalidOption, cause));
        }
        let mut builder = WakeGraphBuilder::default();
        for (sample, amount) in view.samples().filter(|(_, amount)| amount.sum > 0) {
            let mut stacks: Vec<_> = sample.wakers.iter().collect();
            if stacks.is_empty() {
                stacks.push(&[]);
            }
            stacks.reverse();
            stacks.push(sample.stack);
            let mut before = None;
            for (index, &[waker, woken]) in stacks.array_windows().enumerate() {
                let ends = [(waker, CodeRole::Wakes), (woken, CodeRole::Waits)]
                    .map(|(stack, role)| add_end(&mut builder, view, stack, role));
                let is_last = index + 2 == stacks.len();
                let wakeups = if is_last {
                    amount.sum.unsigned_abs()
                } else {
                    0
                };
                before = Some(builder.add_link(
                    before,
                    ends,
                    WakeCost {
                        wakeups,
                        ..WakeCost::default()
                    },
                    None,
                ));
            }
        }
        let profile = view.profile();
        let kind = profile
            .sample_types()
            .nth(view.sample_index())
            .unwrap_or_default();
        let is_count = ["count", ""].contains(&kind.unit);
        let duration_ns = profile.header.duration_ns;
        Ok(Self {
            title: view.program().unwrap_or_default().to_owned(),
            notes: view.remarks().map(str::to_owned).collect(),
            duration_s: (is_count && duration_ns > 0).then(|| duration_ns as f64 / 1e9),
            measure: if is_count {
                kind.name.to_owned()
            } else {
                format!("{} of {}", kind.unit, kind.name)
            },
            ..builder.finish()
        })
    }
}

fn add_end(
    builder: &mut WakeGraphBuilder,
    view: &View,
    stack: &[LocationId],
    role: CodeRole,
) -> NodeIndex {
    let frames: Vec<_> = view
        .frames()
        .of(stack)
        .rev()
        .map(|step| view.frame(step.frame))
        .collect();
    let name_of = |kind| {
        let frame = frames.iter().find(|frame| frame.kind() == kind)?;
        Some(kind.bare_name(frame.function()).to_owned())
    };
    let mut code: Vec<_> = frames
        .iter()
        .copied()
        .filter(|frame| frame.kind() == FrameKind::Code)
        .collect();
    if role == CodeRole::Wakes {
        if let Some(name) = name_of(FrameKind::Interrupt) {
            return builder.add_source(BoxKind::Interrupt, &name);
        } else if frames.is_empty() {
            return builder.add_source(BoxKind::Unknown, UNKNOWN_WAKER);
        }
    }
    let process = name_of(FrameKind::Process);
    let outermost = || Some(code.pop()?.name().to_owned());
    let name = name_of(FrameKind::Thread)
        .or(process.clone())
        .or_else(outermost);
    let name = name.unwrap_or_else(|| "threads without a stack".to_owned());
    let owner = builder.add_box(BoxKey {
        name,
        process,
        ..BoxKey::default()
    });

    let mut calls: Vec<_> = code
        .iter()
        .copied()
        .filter(|&frame| is_own(frame))
        .map(row_code)
        .collect();
    if calls.is_empty() {
        calls.extend(code.first().copied().map(row_code));
    }
    if let Some(innermost) = calls.first_mut().filter(|_| role == CodeRole::Waits) {
        innermost.wait = wait_kind(code.iter().map(|frame| frame.function()));
    }
    builder.add_end(End { owner, role, calls })
}

fn is_own(frame: Frame<'_>) -> bool {
    let location = frame.location();
    let line = Line::new(frame.function()).at(frame.file(), frame.line());
    location.layer() == Layer::Application
        && matches!(
            code_owner(location, Some(line)),
            CodeOwner::Own | CodeOwner::Package
        )
}

fn row_code(frame: Frame<'_>) -> RowCode {
    let line = frame
        .location()
        .lines()
        .find(|line| line.function == frame.function());
    RowCode {
        function: frame.name().to_owned(),
        file: line.map_or("", |line| line.file).to_owned(),
        line: line.and_then(|line| line.line.try_into().ok()).unwrap_or(0),
        ..RowCode::default()
    }
}
