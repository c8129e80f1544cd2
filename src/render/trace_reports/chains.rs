//! The origins of wakeups with their chains, and how they have changed.

use std::io::{self, Write};

use super::tabular::{
    TableFormat, Tabular, first, percent_of, with_rates, write_json, write_warnings,
};
use crate::Result;
use crate::render::renderer::Renderer;
use crate::render::table::{Cell, Column, Medium, Table};
use crate::util::text::{Terminal, grouped};
use crate::wakeups::{Chain, Origin, OriginChange, OriginChanges, Origins, WakeupTiming};

const SHOWN_ORIGINS: usize = 12;
const SHOWN_CHAINS: usize = 4;
const SHOWN_CHANGES: usize = 24;

impl Renderer<Origins> for Tabular {
    fn render(&self, origins: &Origins, out: &mut dyn Write) -> Result<()> {
        match self.format {
            TableFormat::Json => write_json(origins, out)?,
            TableFormat::Tsv => {
                let chains = origins.origins.iter().flat_map(|origin| {
                    origin.chains.iter().map(move |chain| (Some(origin), chain))
                });
                chain_table(&Vec::from_iter(chains), Medium::Spreadsheet).write(out)?
            }
            _ => {
                write_text(&origins.origins, &self.whole_formats(), out)?;
                write_warnings(&origins.warnings, out)?;
            }
        }
        Ok(())
    }
}

/// Only TSV has the chains' origins.
pub(crate) fn chain_table(chains: &[(Option<&Origin>, &Chain)], medium: Medium) -> Table {
    let all_steps = Column::page_only("All steps").help("Wakeups of all the threads on the way");
    let last_step = Column::new("chain_wakeups", "Last step")
        .help("Wakeups of the last thread that came this way");
    let cpu = Column::new("chain_cpu_ms_per_s", "CPU ms/s")
        .help("Per second, of all the threads on the way");
    Table::of(chains, medium)
        .column(Column::tsv_only("source"), |(origin, _)| {
            Cell::text(origin.map(|origin| origin.source))
        })
        .column(Column::tsv_only("thread"), |(origin, _)| {
            Cell::text(origin.map(|origin| &*origin.thread))
        })
        .column(Column::tsv_only("process"), |(origin, _)| {
            Cell::text(origin.map(|origin| &*origin.process))
        })
        .column(Column::new("chain", "Chain"), |(_, chain)| {
            Cell::text(&*chain.steps.join(" → "))
        })
        .column(Column::tsv_only("origin_wakeups"), |(origin, _)| {
            Cell::count(origin.map(|origin| origin.wakeups))
        })
        .column(Column::tsv_only("origin_direct_wakeups"), |(origin, _)| {
            Cell::count(origin.map(|origin| origin.direct_wakeups))
        })
        .column(all_steps, |(_, chain)| Cell::count(chain.total_wakeups))
        .column(last_step, |(_, chain)| Cell::count(chain.wakeups))
        .column(cpu, |(_, chain)| Cell::figure(chain.cpu_ms_per_s))
        .column(Column::new("chain_timing", "When"), |(_, chain)| {
            Cell::text(chain.timing.map(|timing| timing.label()).as_deref())
        })
        .build()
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
        match self.format {
            TableFormat::Json => write_json(changes, out)?,
            TableFormat::Tsv => change_table(&changes.changes, Medium::Spreadsheet).write(out)?,
            TableFormat::Text => {
                writeln!(
                    out,
                    "The wakeups that each origin causes, compared as rates.\n"
                )?;
                change_table(first(&changes.changes, SHOWN_CHANGES), Medium::Terminal)
                    .write(out)?;
                write_warnings(&changes.warnings, out)?;
            }
        }
        Ok(())
    }
}

fn change_table(changes: &[OriginChange], medium: Medium) -> Table {
    with_rates(Table::of(changes, medium), |change| {
        [change.base_rate, change.rate]
    })
    .column(Column::new("origin", "Origin"), |change| {
        Cell::text(&*change.origin)
    })
    .build()
}
