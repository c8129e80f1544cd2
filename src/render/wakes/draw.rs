//! Chooses the labels, sizes and colours of a wake graph's picture.

use indexmap::IndexMap;
use petgraph::algo::has_path_connecting;
use petgraph::graph::{DiGraph, NodeIndex};

use super::words::{self, amount, percent};
use crate::graph::{Drawing, DrawnEdge, DrawnNode, DrawnRow, EdgeStyle, NodeShape};
use crate::util::text::{
    duration_in_prose, elide, file_name, grouped, short_name_in_line, without_homes,
};
use crate::wakeups::{BoxKind, CodeRole, WakeBox, WakeCost, WakeEdge, WakeGraph, WakeRow};
use crate::{Message, Setting, Wording};

const MAX_NAME_CHARS: usize = 48;
/// In a comparison, a smaller change has no colour.
const NOTABLE_GROWTH: f64 = 0.1;
const GREW: [u8; 3] = [0xe0, 0x50, 0x1a];
const SHRANK: [u8; 3] = [0x14, 0x96, 0x6b];
const GREY: [u8; 3] = [0x86, 0x8e, 0x9a];

/// All of a wake graph, for [`crate::render::Dot`] or [`crate::render::Svg`]. Prune it first. The
/// drawing's nodes are the graph's boxes, in their order.
pub fn draw_wakes(graph: &WakeGraph) -> Drawing {
    let rows = graph.petgraph();
    let mut shown = vec![Vec::new(); graph.boxes().len()];
    for row in rows.node_indices().filter(|&row| rows[row].code.is_some()) {
        shown[rows[row].owner].push(row);
    }
    for shown in &mut shown {
        shown.sort_by(|&a, &b| {
            let heavier = graph
                .share(rows[b].cum)
                .total_cmp(&graph.share(rows[a].cum));
            rows[a].role.cmp(&rows[b].role).then(heavier)
        });
    }
    let mut processes = IndexMap::<_, WakeCost>::new();
    let mut node = |(owner, shown): (&WakeBox, &Vec<NodeIndex>)| DrawnNode {
        rows: shown
            .iter()
            .filter_map(|&row| drawn_row(&rows[row]))
            .collect(),
        cluster: owner.process.clone().map(|process| {
            processes
                .insert_full((process, owner.pid), owner.of_process)
                .0
        }),
        ..drawn_box(graph, owner)
    };
    let nodes = graph.boxes().iter().zip(&shown).map(&mut node).collect();
    let row_number = |row: NodeIndex| {
        shown[rows[row].owner]
            .iter()
            .position(|&other| other == row)
    };
    let edge = |((waker, woken, edge), points_up)| DrawnEdge {
        points_up,
        from_row: row_number(waker),
        to_row: row_number(woken),
        ..drawn_edge(graph, waker, woken, edge)
    };
    let cluster = |((process, pid), cost): ((String, Option<u32>), WakeCost)| {
        let pid = pid.map(|pid| format!(" (pid {pid})")).unwrap_or_default();
        match graph.share(cost) > 0.0 {
            true => format!("{}{pid}: {}", name(&process), amount(graph, cost)),
            false => format!("{}{pid}", name(&process)),
        }
    };
    let public = |text: &String| without_homes(text).into_owned();
    Drawing {
        title: public(&words::headline(graph)),
        legend: words::finding_lines(graph).iter().map(public).collect(),
        notes: [words::key(graph)]
            .iter()
            .chain(&graph.notes)
            .map(public)
            .collect(),
        is_wake_graph: true,
        nodes,
        edges: graph.edges().zip(leads_back(graph)).map(edge).collect(),
        clusters: processes.into_iter().map(cluster).collect(),
    }
}

/// Prunes a wake graph to so many boxes and draws it. A `node_count` of 0 shows all, and none as
/// many as stay readable.
pub fn draw_threads(graph: &WakeGraph, node_count: Option<usize>, wording: &Wording) -> Drawing {
    let pruning = node_count.map_or(WakeGraph::READABLE, |count| {
        crate::graph::Pruning::default().with_node_count(count)
    });
    let pruned = graph.pruned(pruning);
    let mut drawing = draw_wakes(&pruned);
    if pruned.boxes().len() < graph.boxes().len() {
        drawing.notes[0] +=
            &wording.spell(&(Message::from(" ") + Setting::NodeCount + " 0 draws all."));
    }
    drawing
}

/// For each edge, whether heavier ones lead from its woken box to its waker's.
fn leads_back(graph: &WakeGraph) -> Vec<bool> {
    let rows = graph.petgraph();
    let mut ranked: Vec<_> = graph.edges().enumerate().collect();
    ranked.sort_by(|(_, a), (_, b)| graph.share(b.2.cum).total_cmp(&graph.share(a.2.cum)));
    let mut forward = DiGraph::<(), ()>::new();
    let boxes: Vec<_> = graph.boxes().iter().map(|_| forward.add_node(())).collect();
    let mut leads_back = vec![false; ranked.len()];
    for (index, (waker, woken, _)) in ranked {
        let [from, to] = [waker, woken].map(|row| boxes[rows[row].owner]);
        leads_back[index] = from != to && has_path_connecting(&forward, to, from, None);
        if !leads_back[index] {
            forward.update_edge(from, to, ());
        }
    }
    leads_back
}

fn name(text: &str) -> String {
    elide(&without_homes(text), MAX_NAME_CHARS)
}

/// A function without the outer scopes of its name.
fn function_name(function: &str) -> String {
    match without_homes(function) {
        whole if whole.chars().count() <= MAX_NAME_CHARS => whole.into_owned(),
        whole => name(&short_name_in_line(&whole)),
    }
}

/// `①` for the first finding.
fn number(finding: usize) -> char {
    ('①'..='⑳').nth(finding).unwrap_or('•')
}

fn colour_of_change(graph: &WakeGraph, cost: WakeCost) -> Option<[u8; 3]> {
    Some(match words::growth(graph, cost)? {
        NOTABLE_GROWTH.. => GREW,
        growth if growth <= -NOTABLE_GROWTH => SHRANK,
        _ => GREY,
    })
}

fn drawn_box(graph: &WakeGraph, owner: &WakeBox) -> DrawnNode {
    let numbers: String = owner
        .findings
        .iter()
        .map(|&finding| number(finding))
        .collect();
    let count = match owner.tids.len() {
        0 | 1 => String::new(),
        threads => format!(" ×{}", grouped(threads as u64)),
    };
    let [flat, cum] = [owner.flat, owner.cum].map(|cost| percent(graph.share(cost)));
    let figure = match owner.kind {
        _ if graph.share(owner.cum) == 0.0 => None,
        BoxKind::Interrupt | BoxKind::Unknown => None,
        _ if graph.base_duration_s.is_some() => Some(amount(graph, owner.flat)),
        _ if flat == cum => Some(flat),
        _ if owner.flat.wakeups == 0 => Some(format!("causes {cum}")),
        _ => Some(format!("{flat}, causes {cum}")),
    };
    let label = format!("{numbers} {}{count}", name(&owner.name));
    DrawnNode {
        name: without_homes(&owner.name).into_owned(),
        name_lines: vec![label.trim_start().to_owned()],
        amount_lines: figure.into_iter().collect(),
        tooltip: format!(
            "{}: {} of its own, {} with all that it sets off",
            without_homes(&owner.name),
            grouped(owner.flat.wakeups),
            grouped(owner.cum.wakeups)
        ),
        shape: if owner.is_source() {
            NodeShape::Interrupt
        } else {
            NodeShape::Card
        },
        font_points: 13.0,
        tids: owner.tids.clone(),
        share: graph.share(owner.cum).min(1.0),
        colour: match owner.kind {
            BoxKind::Threads => colour_of_change(graph, owner.flat),
            BoxKind::Interrupt => None,
            BoxKind::Kernel | BoxKind::Unknown => Some(GREY),
        },
        ..DrawnNode::default()
    }
}

fn drawn_row(row: &WakeRow) -> Option<DrawnRow> {
    let code = row.code.as_ref()?;
    let source = match (file_name(&code.file), code.line) {
        ("", _) => None,
        (file, 0) => Some(name(file)),
        (file, line) => Some(format!("{}:{line}", name(file))),
    };
    let helper = code
        .helper
        .as_ref()
        .map(|helper| format!("through {}", function_name(helper)));
    let details: Vec<_> = [code.wait.map(str::to_owned), source, helper]
        .into_iter()
        .flatten()
        .collect();
    let verb = match row.role {
        CodeRole::Waits => "waits in",
        CodeRole::Runs => "runs",
        CodeRole::Wakes | CodeRole::Spawns => "wakes from",
    };
    Some(DrawnRow {
        verb: verb.to_owned(),
        name: function_name(&code.function),
        detail: details.join(" · "),
    })
}

fn drawn_edge(graph: &WakeGraph, waker: NodeIndex, woken: NodeIndex, edge: &WakeEdge) -> DrawnEdge {
    let share = graph.share(edge.flat).min(1.0);
    let period = edge.period_ms.filter(|_| graph.base_duration_s.is_none());
    let period = period.map(|ms| format!("every {}", duration_in_prose(ms * 1e6)));
    let [from, to] = [waker, woken].map(|row| graph.box_of(row));
    // Otherwise a chain would seem to dry up where its threads share a CPU.
    let is_mostly_busy =
        edge.flat.busy_wakeups > edge.flat.wakeups && graph.base_duration_s.is_none();
    let busy = is_mostly_busy.then(|| {
        let busy = WakeCost {
            wakeups: edge.flat.busy_wakeups,
            ..WakeCost::default()
        };
        format!("({} on a busy CPU)", amount(graph, busy))
    });
    let is_aside = [from.kind, to.kind].contains(&BoxKind::Kernel);
    DrawnEdge {
        from: graph.petgraph()[waker].owner,
        to: graph.petgraph()[woken].owner,
        label: (share > 0.0)
            .then(|| amount(graph, edge.flat))
            .into_iter()
            .chain(period)
            .chain(busy)
            .collect(),
        tooltip: without_homes(&format!(
            "{} wakes {}: {}",
            from.name,
            to.name,
            grouped(edge.flat.wakeups)
        ))
        .into_owned(),
        style: if edge.is_shortened {
            EdgeStyle::Shortened
        } else {
            EdgeStyle::Wakes
        },
        share,
        colour: colour_of_change(graph, edge.flat).or(is_aside.then_some(GREY)),
        ..DrawnEdge::default()
    }
}
