//! Sizes and fills the boxes of a wake graph, which have a heading and rows of code.

use graphlay::{Point, Rect, Size};

use super::layout::{MAX_LABEL_CHARS, SMALL_FONT_PX, text_width};
use super::xml::{Px, XmlText};
use crate::graph::{DrawnNode, DrawnRow, NodeShape};

pub(super) const HEADING_PX: f64 = 26.0;
const FONT_PX: f64 = 13.0;
const LINE_PX: f64 = 22.0;
const DETAIL_PX: f64 = 13.0;
/// An arrow runs level for so far beside its row.
const STUB_PX: f64 = 15.0;
const PADDING_PX: f64 = 8.0;
/// How much wider bold text may be than the measurer says.
const BOLD_WIDTH: f64 = 1.1;

/// A line of a card: plain text around a part in bold.
pub(super) struct CardLine {
    pub x: Px,
    pub baseline: Px,
    pub font_px: f64,
    pub before: XmlText,
    pub bold: XmlText,
    pub after: XmlText,
}

fn row_height(row: &DrawnRow) -> f64 {
    LINE_PX
        + if row.detail.is_empty() {
            0.0
        } else {
            DETAIL_PX
        }
}

/// The lines of a card whose top left corner is at `left` and `top`.
pub(super) fn lines(node: &DrawnNode, left: f64, mut top: f64) -> Vec<CardLine> {
    let line = |baseline, font_px, parts: [&str; 3]| {
        let [before, bold, after] = parts.map(|text| XmlText::capped(text, MAX_LABEL_CHARS));
        CardLine {
            x: Px(left + PADDING_PX),
            baseline: Px(baseline),
            font_px,
            before,
            bold,
            after,
        }
    };
    let heading = ["", &node.name_lines.concat(), &node.amount_lines.join(" ")];
    let mut lines = vec![line(top + 18.0, FONT_PX, heading)];
    top += HEADING_PX;
    for row in &node.rows {
        lines.push(line(
            top + 15.0,
            FONT_PX,
            [&format!("{} ", row.verb), &row.name, ""],
        ));
        if !row.detail.is_empty() {
            lines.push(line(
                top + 15.0 + DETAIL_PX,
                SMALL_FONT_PX,
                [&row.detail, "", ""],
            ));
        }
        top += row_height(row);
    }
    lines
}

pub(super) fn size(node: &DrawnNode) -> Size {
    let width = |line: &CardLine| {
        let [before, bold, after] =
            [&line.before, &line.bold, &line.after].map(|text| text_width(text, line.font_px));
        // The measurer takes the findings' circled numbers for narrow letters.
        let wide =
            line.bold.as_str().chars().filter(|c| !c.is_ascii()).count() as f64 * FONT_PX / 3.0;
        before + BOLD_WIDTH * bold + wide + if after > 0.0 { after + PADDING_PX } else { 0.0 }
    };
    let widest = lines(node, 0.0, 0.0).iter().map(width).fold(0.0, f64::max);
    Size::new(
        widest + 2.0 * PADDING_PX,
        HEADING_PX + node.rows.iter().map(row_height).sum::<f64>(),
    )
}

/// Moves the end of a route, which is its last point, to the side of a row, or else of the heading.
pub(super) fn end_at_row(
    points: &mut Vec<Point>,
    node: &DrawnNode,
    frame: Rect,
    row: Option<usize>,
) {
    let Some(end) = points.pop_if(|_| node.shape == NodeShape::Card) else {
        return;
    };
    let middle = row.map_or(HEADING_PX / 2.0, |row| {
        let above: f64 = node.rows.iter().take(row).map(row_height).sum();
        HEADING_PX + above + node.rows.get(row).map_or(0.0, row_height) / 2.0
    });
    let y = frame.min.y + middle;
    let is_left = end.x < frame.center().x;
    let (x, stub) = if is_left {
        (frame.min.x, -STUB_PX)
    } else {
        (frame.max.x, STUB_PX)
    };
    let is_in_stub = |point: &Point| {
        (point.x - x).abs() < STUB_PX && (frame.min.y..=frame.max.y).contains(&point.y)
    };
    while points.len() > 1 && points.last().is_some_and(is_in_stub) {
        points.pop();
    }
    // A level run becomes a slope in its last part only, so that it crosses no other box.
    if let Some(&before) = points
        .last()
        .filter(|before| (before.x - x).abs() > 3.0 * STUB_PX && before.y == end.y)
    {
        points.push(Point {
            x: x + 3.0 * stub,
            ..before
        });
    }
    points.extend([Point { x: x + stub, y }, Point { x, y }]);
}

/// The part of a card that has its colour.
pub(super) fn heading(frame: Rect) -> Rect {
    let mut heading = frame;
    heading.max.y = frame.min.y + HEADING_PX;
    heading
}
