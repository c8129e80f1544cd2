//! The origins of wakeups with their chains, and how they have changed.

use std::io::{self, Write};

use super::grid::{Entry, Grid, WIDTH, percent_of};
use super::tabular::{TableFormat, Tabular, write_json, write_warnings};
use crate::Result;
use crate::render::renderer::Renderer;
use crate::text::{Terminal, grouped};
use crate::wakeups::{Origin, OriginChange, OriginChanges, Origins, WakeupTiming};

const SHOWN_ORIGINS: usize = 12;
const SHOWN_CHAINS: usize = 4;
const SHOWN_CHANGES: usize = 24;

impl Renderer<Origins> for Tabular {
    fn render(&self, origins: &Origins, out: &mut dyn Write) -> Result<()> {
        match self.format {
            TableFormat::Json => write_json(origins, out)?,
            TableFormat::Tsv => all_chains(&origins.origins).write_tsv(out)?,
            _ => {
                write_text(&origins.origins, &self.whole_formats(), out)?;
                write_warnings(&origins.warnings, out)?;
            }
        }
        Ok(())
    }
}

fn all_chains(origins: &[Origin]) -> Grid {
    let rows = origins.iter().flat_map(|origin| {
        origin.chains.iter().map(|chain| {
            let texts = [
                origin.source,
                &origin.thread,
                &origin.process,
                &chain.steps.join(" → "),
            ]
            .map(Entry::text);
            let counts = [origin.wakeups, origin.direct_wakeups, chain.wakeups].map(Entry::count);
            let cost = [
                Entry::decimal(chain.cpu_ms_per_s, 3),
                Entry::text(chain.timing.map(|timing| timing.label()).as_deref()),
            ];
            [&texts[..], &counts, &cost].concat()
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
        "chain_cpu_ms_per_s",
        "chain_timing",
    ];
    Grid {
        headings,
        rows: rows.collect(),
    }
}

fn write_text(origins: &[Origin], whole_formats: &str, out: &mut dyn Write) -> io::Result<()> {
    let total = origins.iter().map(|origin| origin.wakeups).sum();
    writeln!(
        out,
        "Origins of {} wakeups, by all the wakeups that each causes. Below each: its commonest \
         chains,\nwith the number of wakeups that reached the chain's end.\n",
        grouped(total)
    )?;
    writeln!(out, " Caused   Share   Direct  Origin")?;
    for origin in origins.iter().take(SHOWN_ORIGINS) {
        let share = percent_of(origin.wakeups, total).unwrap_or(0.0);
        let mut name = format!("{} → {}", origin.source, origin.thread);
        if !origin.process.starts_with(&origin.thread)
            && !origin.thread.starts_with(&origin.process)
        {
            name += &format!("  [{}]", origin.process);
        }
        name += &cost(origin.cpu_ms_per_s, origin.timing);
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
                Terminal(&(chain.steps.join(" → ") + &cost(chain.cpu_ms_per_s, chain.timing)))
            )?;
        }
    }
    match origins.len().checked_sub(SHOWN_ORIGINS) {
        Some(more @ 1..) => writeln!(
            out,
            "{more} lighter origins are left out. {whole_formats} have them all."
        ),
        _ => Ok(()),
    }
}

/// `  (steady, 2.9 CPU ms/s)`
fn cost(cpu_ms_per_s: Option<f64>, timing: Option<WakeupTiming>) -> String {
    let text =
        |(ms, timing): (f64, WakeupTiming)| format!("  ({}, {ms:.1} CPU ms/s)", timing.label());
    cpu_ms_per_s.zip(timing).map(text).unwrap_or_default()
}

impl Renderer<OriginChanges> for Tabular {
    fn render(&self, changes: &OriginChanges, out: &mut dyn Write) -> Result<()> {
        let rows = changes.changes.iter().map(change_row);
        match self.format {
            TableFormat::Json => write_json(changes, out)?,
            TableFormat::Tsv => {
                let headings = vec!["base_rate", "rate", "change", "origin"];
                Grid {
                    headings,
                    rows: rows.collect(),
                }
                .write_tsv(out)?;
            }
            _ => {
                writeln!(
                    out,
                    "The wakeups that each origin causes, compared as rates.\n"
                )?;
                let headings = vec!["Base/s", "Now/s", "Change/s", "Origin"];
                Grid {
                    headings,
                    rows: rows.take(SHOWN_CHANGES).collect(),
                }
                .write_aligned(WIDTH, out)?;
                write_warnings(&changes.warnings, out)?;
            }
        }
        Ok(())
    }
}

fn change_row(change: &OriginChange) -> Vec<Entry> {
    vec![
        Entry::decimal(change.base_rate, 2),
        Entry::decimal(change.rate, 2),
        Entry::Number(format!("{:+.2}", change.change)),
        Entry::text(change.origin.as_str()),
    ]
}
