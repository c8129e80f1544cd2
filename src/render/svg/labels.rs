//! Puts each label of a call graph on its arrow, where it hides no box and no other label.

use graphlay::{Layout, Point, Rect};

use super::{layout, path};
use crate::graph::DrawnEdge;

const STEP_PX: f64 = 6.0;
/// No more places are tried for one label, so that a large graph stays quick.
const MAX_TRIES: usize = 80;

fn overlap(a: Rect, b: Rect) -> f64 {
    let width = a.max.x.min(b.max.x) - a.min.x.max(b.min.x);
    let height = a.max.y.min(b.max.y) - a.min.y.max(b.min.y);
    width.max(0.0) * height.max(0.0)
}

/// The first `node_count` of the layout's nodes are boxes. Heavier arrows choose first.
pub(super) fn place(placed: &mut Layout, node_count: usize, edges: &[&DrawnEdge]) {
    let boxes = placed.nodes[..node_count].iter();
    let mut taken: Vec<_> = boxes
        .map(|node| Rect::from_center(node.center, node.size))
        .collect();
    let mut routes: Vec<_> = edges.iter().zip(&mut placed.edges).collect();
    routes.sort_by(|(a, _), (b, _)| b.share.abs().total_cmp(&a.share.abs()));
    for (edge, route) in routes {
        let Some(wanted) = route.label_anchor else {
            continue;
        };
        let size = layout::edge_label_size(edge);
        let hidden = |center| -> f64 {
            let frame = Rect::from_center(center, size);
            taken.iter().map(|&other| overlap(frame, other)).sum()
        };
        // On the arrow, or else with the label's edge against it.
        let sides = [0.0, size.width / 2.0, -size.width / 2.0];
        let stops = path::stops(&route.points, STEP_PX, wanted);
        let places = stops.iter().take(MAX_TRIES).flat_map(|&stop| {
            sides.map(|x| Point {
                x: stop.x + x,
                ..stop
            })
        });
        let mut best = (f64::INFINITY, wanted);
        for place in places {
            let area = hidden(place);
            if area < best.0 {
                best = (area, place);
            }
            if area == 0.0 {
                break;
            }
        }
        route.label_anchor = Some(best.1);
        taken.push(Rect::from_center(best.1, size));
    }
}
