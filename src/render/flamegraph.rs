//! Draws the call tree as a flame graph, with the root at the top.

use crate::graph::TreeWalk;
use std::fmt::{self, Display};
use std::io::Write;

use askama::Template;
use foldhash::HashMap;
use indexmap::IndexSet;
use serde::Serialize;

use super::amounts::Scale;
use super::search::{FunctionTotals, TreeData, script_text};
use crate::graph::{CallGraph, Pruning};

use super::palette::{APPLICATION, DECREASE, HOT, NEUTRAL, SYSTEM, THREAD, WAKES};
use super::renderer::Renderer;
use super::svg::{MAX_NAME_CHARS, XmlText};
use crate::Result;
use crate::graph::{CallTree, TreeNode};
use crate::profile::{FOLDED_JOINT, FrameId, FrameKind, Layer, View};
use crate::util::text::short_name;

const SCRIPTS: [&str; 3] = [
    include_str!("../../templates/scripts/amounts.js"),
    include_str!("../../templates/scripts/search.js"),
    include_str!("../../templates/svg/flame.js"),
];
/// Stacks of up to so many frames in all are kept whole for the search.
const MAX_SEARCHED_FRAMES: usize = 3_000_000;
const MAX_SEARCHED_NODES: usize = 300_000;
const MAX_SEARCHED_FUNCTIONS: usize = 50_000;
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

/// `compress/flate` of Go's `compress/flate.(*compressor).deflate`, or `std` of `std::sort`. A name
/// that has none is its own.
fn package(function: &str) -> &str {
    let plain = function.split(['(', '[', '<']).next().unwrap_or_default();
    let last_part = plain.rfind('/').unwrap_or(0);
    let end = plain[last_part..].find(['.', ':', '!', '+']);
    end.map_or(function, |end| &function[..last_part + end])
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
                let sum: usize = package(frame.name()).bytes().map(usize::from).sum();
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

/// A flame graph that displays as an `<svg>` element. Its boxes are made as they are written.
#[derive(Template)]
#[template(path = "svg/flame.svg")]
pub(super) struct Flame {
    view: View,
    nodes: FlameNodes,
    height_px: usize,
    /// By frame: the name, and the brief one.
    names: HashMap<FrameId, [XmlText; 2]>,
    root_names: [XmlText; 2],
}

/// A whole tree may be too large to hold.
pub(super) enum FlameNodes {
    Held(CallTree),
    Walked(Box<TreeWalk>),
}

impl FlameNodes {
    fn iter(&self) -> Box<dyn Iterator<Item = TreeNode> + '_> {
        match self {
            Self::Held(tree) => Box::new(tree.nodes().iter().copied()),
            Self::Walked(walk) => walk.clone(),
        }
    }
}

struct FrameBox<'a> {
    /// A percentage of the picture's width, as is `width`.
    left: f64,
    width: f64,
    top_px: usize,
    name: &'a XmlText,
    brief_name: &'a XmlText,
    weight: XmlText,
    colour: Tint,
}

impl FrameBox<'_> {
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
    pub fn new(view: &View, nodes: FlameNodes) -> Self {
        let mut names = HashMap::default();
        let mut height_px = 0;
        for node in nodes.iter() {
            height_px = height_px.max((node.depth + 1) * ROW_PX);
            let Some(frame) = node.frame else { continue };
            names.entry(frame).or_insert_with(|| {
                [
                    XmlText::capped(view.name(frame), MAX_NAME_CHARS),
                    brief_name(view, frame),
                ]
            });
        }
        Self {
            view: view.clone(),
            nodes,
            height_px,
            names,
            root_names: [XmlText::new(ROOT_NAME), XmlText::default()],
        }
    }

    fn frames(&self) -> impl Iterator<Item = FrameBox<'_>> {
        let view = &self.view;
        let whole = self.nodes.iter().next().unwrap_or_default().width;
        let percent = move |width: i64| {
            if whole == 0 {
                100.0
            } else {
                (width as f64 / whole as f64 * 1e6).round() / 1e4
            }
        };
        // For each depth, where the next node starts.
        let mut next_left = vec![0];
        self.nodes.iter().map(move |node| {
            let left = next_left[node.depth];
            next_left.truncate(node.depth);
            next_left.extend([left + node.width, left]);
            let value = node.cum.value();
            let sign = if view.is_diff() && value > 0 { "+" } else { "" };
            let [name, brief_name] = node
                .frame
                .map_or(&self.root_names, |frame| &self.names[&frame]);
            FrameBox {
                left: if left == 0 { 0.0 } else { percent(left) },
                width: percent(node.width),
                top_px: node.depth * ROW_PX,
                name,
                brief_name,
                weight: XmlText::new(&format!(
                    "{sign}{} ({})",
                    view.format().text(value),
                    view.percent(value, view.total())
                )),
                colour: if view.is_diff() {
                    Tint::of_change(&node)
                } else {
                    Tint::of_frame(view, node.frame)
                },
            }
        })
    }
}

/// What the file's search goes by.
#[derive(Serialize)]
struct SearchData {
    scale: Scale,
    names: Vec<String>,
    tree: TreeData,
    totals: Option<FunctionTotals>,
}

impl SearchData {
    fn new(view: &View) -> Self {
        let frames: usize = view.samples().map(|(sample, _)| sample.stack.len()).sum();
        let fraction = if frames <= MAX_SEARCHED_FRAMES {
            0.0
        } else {
            THINNEST_SHARE
        };
        let mut tree = CallTree::widest(TreeWalk::new(view, false, fraction), MAX_SEARCHED_NODES);
        let is_cut = tree.dropped_branches() > 0;
        if is_cut {
            tree.keep_widest(MAX_FRAMES);
        }
        let mut numbers = IndexSet::new();
        let mut number = |frame| numbers.insert_full(frame).0 as u32 + 1;
        let tree = TreeData::new(view, &tree, is_cut, &mut number);
        let totals = is_cut.then(|| {
            FunctionTotals::new(
                &CallGraph::for_list(view, Pruning::default()),
                MAX_SEARCHED_FUNCTIONS,
                number,
            )
        });
        let names = std::iter::once(ROOT_NAME).chain(numbers.iter().map(|&frame| view.name(frame)));
        let names = names.map(|name| XmlText::capped(name, MAX_NAME_CHARS).to_string());
        Self {
            scale: Scale::of(view),
            names: names.collect(),
            tree,
            totals,
        }
    }
}

#[derive(Template)]
#[template(path = "svg/flame_file.svg")]
struct FlameFile {
    title: XmlText,
    notes: Vec<XmlText>,
    flame: Flame,
    search: String,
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
    let search = script_text(&SearchData::new(view))?;
    let mut is_cut = false;
    let nodes = if options.no_trim {
        FlameNodes::Walked(Box::new(TreeWalk::new(view, options.inverted, 0.0)))
    } else {
        let fraction = options.node_fraction.unwrap_or(THINNEST_SHARE);
        let count = match options.node_count {
            Some(0) => usize::MAX,
            count => count.unwrap_or(MAX_FRAMES),
        };
        let tree = CallTree::widest(TreeWalk::new(view, options.inverted, fraction), count);
        is_cut = tree.dropped_branches() > 0;
        FlameNodes::Held(tree)
    };
    let mut notes = view.legend(view.format());
    notes.extend(view.emptiness_note());
    if view.is_diff() {
        notes.push(
            "Red grew and green shrank. A frame is as wide as all the changes in it, whatever \
             their sign"
                .into(),
        );
    }
    if is_cut {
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
        flame: Flame::new(view, nodes),
        search,
    };
    Ok(file.write_into(out)?)
}
