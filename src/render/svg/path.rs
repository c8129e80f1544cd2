//! Turns the corners of a route into a smooth line with an arrowhead.

use std::fmt::Write;

use graphlay::Point;

use super::xml::Px;

const CORNER_RADIUS_PX: f64 = 14.0;

fn distance(a: Point, b: Point) -> f64 {
    (b.x - a.x).hypot(b.y - a.y)
}

/// The point `length` away from `from`, in the direction of `to`.
fn toward(from: Point, to: Point, length: f64) -> Point {
    let part = length / distance(from, to).max(f64::EPSILON);
    Point {
        x: from.x + (to.x - from.x) * part,
        y: from.y + (to.y - from.y) * part,
    }
}

/// Points along a route, so far apart, the nearest to `wanted` first.
pub(super) fn stops(points: &[Point], step_px: f64, wanted: Point) -> Vec<Point> {
    let of_segment = |&[from, to]: &[Point; 2]| {
        let count = (distance(from, to) / step_px).ceil() as usize;
        (0..count).map(move |number| toward(from, to, number as f64 * step_px))
    };
    let mut stops: Vec<_> = points.array_windows().flat_map(of_segment).collect();
    stops.sort_by_cached_key(|&stop| distance(stop, wanted) as u64);
    stops
}

fn pair(point: Point) -> String {
    format!("{} {}", Px(point.x), Px(point.y))
}

/// The path data of the line and of its arrowhead. Both are empty without two points.
pub(super) fn arrow(points: &[Point], stroke_px: f64) -> (String, String) {
    let (&[.., before, tip], Some(&start)) = (points, points.first()) else {
        return Default::default();
    };
    let head_px = 6.0 + stroke_px;
    let base = toward(tip, before, head_px);
    let mut points = points.to_vec();
    points.pop();
    // The line stops short, or a thick one would blunt the tip.
    points.push(toward(
        tip,
        before,
        (head_px - 1.0).min(distance(tip, before)),
    ));

    let mut line = format!("M{}", pair(start));
    for corner in points.windows(3) {
        let [from, at, to] = [corner[0], corner[1], corner[2]];
        let radius = CORNER_RADIUS_PX
            .min(distance(from, at) / 2.0)
            .min(distance(at, to) / 2.0);
        let _ = write!(
            line,
            "L{}Q{} {}",
            pair(toward(at, from, radius)),
            pair(at),
            pair(toward(at, to, radius))
        );
    }
    let _ = write!(line, "L{}", pair(points[points.len() - 1]));

    let dx = (tip.y - base.y) * 0.55;
    let dy = (base.x - tip.x) * 0.55;
    let left = Point {
        x: base.x + dx,
        y: base.y + dy,
    };
    let right = Point {
        x: base.x - dx,
        y: base.y - dy,
    };
    (
        line,
        format!("M{}L{}L{}Z", pair(tip), pair(left), pair(right)),
    )
}
