//! Draws the call tree as a flame graph, with the root at the top.

use std::fmt::{self, Display};
use std::io::Write;

use askama::Template;

use super::palette::{APPLICATION, DECREASE, HOT, NEUTRAL, SYSTEM, THREAD, WAKES};
use super::renderer::Renderer;
use super::svg::{MAX_NAME_CHARS, XmlText};
use crate::Result;
use crate::graph::{CallTree, TreeNode};
use crate::profile::{FOLDED_JOINT, FrameId, FrameKind, Layer, View};
use crate::text::short_name;

const SCRIPT: &str = include_str!("../../templates/svg/flame.js");
const ROW_PX: usize = 19;
const USUAL_WIDTH_CHARS: f64 = 180.0;
/// A tenth of a pixel on a screen 1,000 wide, which zooming in can still make useful.
const THINNEST_SHARE: f64 = 0.0001;
/// More than this makes browsers slow.
const MAX_FRAMES: usize = 20_000;
pub(super) const ROOT_NAME: &str = "all";

/// A translucent colour, over which text of either a light or a dark page can be read.
#[derive(Clone, Copy)]
pub(super) struct Tint {
    hue: &'static str,
    opacity: f64,
}

impl Tint {
    /// By what kind of code a frame is. The root has none.
    pub fn of_frame(view: &View, id: Option<FrameId>) -> Self {
        let Some(frame) = id.map(|id| view.frame(id)) else {
            return Self {
                hue: NEUTRAL,
                opacity: 0.25,
            };
        };
        let (hue, opacity) = match (frame.kind(), frame.location().layer()) {
            (FrameKind::Process, _) => (THREAD, 0.42),
            (FrameKind::Thread, _) => (THREAD, 0.26),
            (FrameKind::Interrupt | FrameKind::Joint, _) => (WAKES, 0.42),
            (_, Layer::Kernel) => (NEUTRAL, 0.38),
            (_, Layer::System) => (SYSTEM, 0.36),
            _ => {
                let sum: usize = frame.name().bytes().map(usize::from).sum();
                (APPLICATION[sum % APPLICATION.len()], 0.45)
            }
        };
        Self { hue, opacity }
    }

    /// The stronger, the less a node's increases and decreases cancel out.
    fn of_change(node: &TreeNode) -> Self {
        let strength = (node.cum.sum as f64 / node.width.max(1) as f64).abs();
        let opacity = (14.0 + 46.0 * strength).round() / 100.0;
        match node.cum.sum {
            0 => Self {
                hue: NEUTRAL,
                opacity: 0.25,
            },
            1.. => Self { hue: HOT, opacity },
            _ => Self {
                hue: DECREASE,
                opacity,
            },
        }
    }
}

/// As CSS writes it.
impl Display for Tint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:02x}", self.hue, (self.opacity * 255.0) as u8)
    }
}

/// What a frame is called where its name does not fit: a function without its package or type.
pub(super) fn brief_name(view: &View, frame: FrameId) -> XmlText {
    let name = view.name(frame);
    let brief = match view.frame(frame).kind() {
        FrameKind::Code => short_name(view.frame(frame).function()).pop(),
        kind => Some(kind.bare_name(name).to_owned()),
    };
    XmlText::capped(
        brief
            .as_deref()
            .filter(|brief| !brief.is_empty() && !brief.starts_with("+0x"))
            .unwrap_or(name),
        MAX_NAME_CHARS,
    )
}

/// It displays as an `<svg>` element.
#[derive(Template)]
#[template(path = "svg/flame.svg")]
pub(super) struct Flame {
    height_px: usize,
    frames: Vec<FrameBox>,
}

struct FrameBox {
    /// A percentage of the picture's width, as is `width`.
    left: f64,
    width: f64,
    top_px: usize,
    name: XmlText,
    brief_name: XmlText,
    weight: XmlText,
    colour: Tint,
}

impl FrameBox {
    /// The name that fits at the picture's usual width. The script chooses again when it zooms.
    fn label(&self) -> &str {
        let room_chars = (self.width / 100.0 * USUAL_WIDTH_CHARS) as usize;
        match room_chars {
            ..3 => "",
            _ if self.name.as_str().chars().count() <= room_chars => self.name.as_str(),
            _ => self.brief_name.as_str(),
        }
    }
}

impl Flame {
    pub fn new(view: &View, tree: &CallTree) -> Self {
        let whole = tree.nodes()[0].width;
        let percent = |width: i64| {
            if whole == 0 {
                100.0
            } else {
                (width as f64 / whole as f64 * 1e6).round() / 1e4
            }
        };
        // For each node, where its next child starts.
        let mut next_left = vec![0; tree.nodes().len()];
        let mut frames = Vec::with_capacity(tree.nodes().len());
        for (index, node) in tree.nodes().iter().enumerate() {
            let left = next_left[node.parent];
            next_left[node.parent] += node.width;
            next_left[index] = left;
            let value = node.cum.value();
            let sign = if view.is_diff() && value > 0 { "+" } else { "" };
            frames.push(FrameBox {
                left: if left == 0 { 0.0 } else { percent(left) },
                width: percent(node.width),
                top_px: node.depth * ROW_PX,
                name: XmlText::capped(
                    node.frame.map_or(ROOT_NAME, |frame| view.name(frame)),
                    MAX_NAME_CHARS,
                ),
                brief_name: node
                    .frame
                    .map_or_else(XmlText::default, |frame| brief_name(view, frame)),
                weight: XmlText::new(&format!(
                    "{sign}{} ({})",
                    view.format().text(value),
                    view.percent(value, view.total())
                )),
                colour: if view.is_diff() {
                    Tint::of_change(node)
                } else {
                    Tint::of_frame(view, node.frame)
                },
            });
        }
        Self {
            height_px: frames
                .iter()
                .map(|frame| frame.top_px + ROW_PX)
                .max()
                .unwrap_or(0),
            frames,
        }
    }
}

#[derive(Template)]
#[template(path = "svg/flame_file.svg")]
struct FlameFile {
    title: XmlText,
    notes: Vec<XmlText>,
    flame: Flame,
}

/// A flame graph as SVG, which can be zoomed and searched.
#[derive(Clone, Copy, Debug, Default)]
pub struct FlameGraph;

impl Renderer for FlameGraph {
    fn render(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        write(&view.flattened(FOLDED_JOINT), out)
    }
}

fn write(view: &View, out: &mut dyn Write) -> Result<()> {
    let options = view.options();
    let fraction = if options.no_trim {
        0.0
    } else {
        options.node_fraction.unwrap_or(THINNEST_SHARE)
    };
    let mut tree = CallTree::new(view, options.inverted, fraction);
    let built = tree.nodes().len();
    if !options.no_trim && options.node_count != Some(0) {
        tree.keep_widest(options.node_count.unwrap_or(MAX_FRAMES));
    }

    let mut notes = view.legend(view.format());
    notes.extend(view.emptiness_note());
    if view.is_diff() {
        notes.push(
            "Red grew and green shrank. A frame is as wide as all the changes in it, whatever \
             their sign"
                .into(),
        );
    }
    if tree.dropped_branches() > 0 || tree.nodes().len() < built {
        notes.push("The thinnest frames are left out, and still count in their callers".into());
    }
    let file = FlameFile {
        title: XmlText::new(if options.inverted {
            "Inverted flame graph"
        } else {
            "Flame graph"
        }),
        notes: notes
            .iter()
            .map(|note| XmlText::capped(note, MAX_NAME_CHARS))
            .collect(),
        flame: Flame::new(view, &tree),
    };
    Ok(file.write_into(out)?)
}
