//! Reads a wake graph as Graphviz lays it out.

use serde_json::Value;

use super::{Scratch, tool};

/// Each arrow, as `relay wakes from post → consumer waits in read`.
pub fn graphviz_arrows(dot: &str) -> Vec<String> {
    let scratch = Scratch::new();
    let laid_out = tool("dot", &["-Tjson", &scratch.write("graph.dot", dot)]);
    let graph: Value = serde_json::from_str(&laid_out).unwrap();
    let end = |node: &Value, port: &Value| {
        let drawn = graph["objects"][node.as_u64().unwrap() as usize]["_ldraw_"]
            .as_array()
            .unwrap();
        let texts: Vec<_> = drawn
            .iter()
            .filter_map(|step| step["text"].as_str())
            .map(str::trim)
            .collect();
        let name = texts[0]
            .trim_start_matches(|c| ('①'..='⑳').contains(&c))
            .trim();
        let Some(port) = port.as_str() else {
            return name.to_owned();
        };
        let mut rows = texts
            .windows(2)
            .filter(|row| ["waits in", "runs", "wakes from"].contains(&row[0]));
        let number = port
            .trim_matches(|c: char| !c.is_ascii_digit())
            .parse()
            .unwrap();
        format!("{name} {}", rows.nth(number).unwrap().join(" "))
    };
    let arrow = |edge: &Value| {
        let mut ends = [
            end(&edge["tail"], &edge["tailport"]),
            end(&edge["head"], &edge["headport"]),
        ];
        if edge["dir"] == "back" {
            ends.reverse();
        }
        ends.join(" → ")
    };
    graph["edges"]
        .as_array()
        .unwrap()
        .iter()
        .map(arrow)
        .collect()
}
