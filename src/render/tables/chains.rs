//! The `chains` report.

use std::io::{self, Write};

use super::table::{Cell, Table, WIDTH, grouped, percent};
use super::{write_json, write_warnings};
use crate::render::terminal::Terminal;
use crate::report::TableFormat;
use crate::wakeups::Origin;

const SHOWN_ORIGINS: usize = 12;
const SHOWN_CHAINS: usize = 4;

pub(crate) fn write(
    origins: &[Origin],
    warnings: &[String],
    format: TableFormat,
    out: &mut dyn Write,
) -> io::Result<()> {
    match format {
        TableFormat::Json => write_json(
            &serde_json::json!({ "origins": origins, "warnings": warnings }),
            out,
        ),
        TableFormat::Tsv => {
            let rows = origins.iter().flat_map(|origin| {
                origin.chains.iter().map(|chain| {
                    let texts = [
                        origin.source,
                        &origin.thread,
                        &origin.process,
                        &chain.steps.join(" → "),
                    ]
                    .map(Cell::text);
                    [
                        &texts[..],
                        &[origin.wakeups, origin.direct_wakeups, chain.wakeups].map(Cell::count),
                    ]
                    .concat()
                })
            });
            let headings = vec![
                "source",
                "thread",
                "process",
                "chain",
                "origin_wakeups",
                "origin_direct_wakeups",
                "chain_wakeups",
            ];
            Table {
                headings,
                rows: rows.collect(),
            }
            .write_tsv(out)
        }
        TableFormat::Text => write_text(origins, out).and_then(|()| write_warnings(warnings, out)),
    }
}

fn write_text(origins: &[Origin], out: &mut dyn Write) -> io::Result<()> {
    let total = origins.iter().map(|origin| origin.wakeups).sum();
    writeln!(
        out,
        "Origins of {} wakeups, by all the wakeups that each causes. Below each: its commonest chains,",
        grouped(total)
    )?;
    writeln!(
        out,
        "with the number of wakeups that reached the chain's end.\n\n Caused   Share   Direct  Origin"
    )?;
    for origin in origins.iter().take(SHOWN_ORIGINS) {
        let share = percent(origin.wakeups, total).unwrap_or(0.0);
        let process = if origin.process.starts_with(&origin.thread)
            || origin.thread.starts_with(&origin.process)
        {
            String::new()
        } else {
            format!("  [{}]", origin.process)
        };
        let name = format!("{} → {}{process}", origin.source, origin.thread);
        writeln!(
            out,
            "{:>7}  {share:>5.1}%  {:>7}  {}",
            origin.wakeups,
            origin.direct_wakeups,
            Terminal(&name)
        )?;
        for chain in origin
            .chains
            .iter()
            .filter(|chain| chain.steps.len() > 2)
            .take(SHOWN_CHAINS)
        {
            writeln!(
                out,
                "{:>31}  {}",
                chain.wakeups,
                Terminal(&chain.steps.join(" → "))
            )?;
        }
    }
    match origins.len().checked_sub(SHOWN_ORIGINS) {
        Some(more @ 1..) => writeln!(
            out,
            "{more} lighter origins are left out. --tsv and --json have them all."
        ),
        _ => Ok(()),
    }
}

/// How the rate of wakeups that each origin causes has changed: (origin, base rate, rate).
pub(crate) fn write_changes(
    changes: &[(String, f64, f64)],
    warnings: &[String],
    format: TableFormat,
    out: &mut dyn Write,
) -> io::Result<()> {
    let row = |(origin, base_rate, rate): &(String, f64, f64)| {
        vec![
            Cell::decimal(*base_rate, 2),
            Cell::decimal(*rate, 2),
            Cell::Number(format!("{:+.2}", rate - base_rate)),
            Cell::text(&**origin),
        ]
    };
    let rows = changes.iter().map(row);
    match format {
        TableFormat::Json => {
            let entry = |(origin, base_rate, rate): &(String, f64, f64)| serde_json::json!({ "origin": origin, "base_rate": base_rate, "rate": rate, "change": rate - base_rate });
            write_json(
                &serde_json::json!({ "changes": changes.iter().map(entry).collect::<Vec<_>>(), "warnings": warnings }),
                out,
            )
        }
        TableFormat::Tsv => Table {
            headings: vec!["base_rate", "rate", "change", "origin"],
            rows: rows.collect(),
        }
        .write_tsv(out),
        TableFormat::Text => {
            writeln!(
                out,
                "The wakeups that each origin causes, compared as rates.\n"
            )?;
            Table {
                headings: vec!["Base/s", "Now/s", "Change/s", "Origin"],
                rows: rows.take(2 * SHOWN_ORIGINS).collect(),
            }
            .write_aligned(WIDTH, out)?;
            write_warnings(warnings, out)
        }
    }
}
