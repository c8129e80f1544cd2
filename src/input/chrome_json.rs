//! Takes out of a Chrome JSON trace what is read of it: the scheduler's text, or else V8's CPU
//! profiles.

use std::io::{BufRead, BufReader, Cursor};

use indexmap::IndexMap;
use memchr::memmem;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::stream::{Bytes, decode_text};
use crate::messages::{Error, ErrorKind, Result};
use crate::profile::formats::json;

const FORMAT: &str = "Chrome JSON trace";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ChromeTrace<'a> {
    #[serde(borrow)]
    trace_events: Vec<TraceEvent<'a>>,
    /// ftrace's text. On other systems it is an object.
    system_trace_events: serde_json::Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TraceEvent<'a> {
    #[serde(borrow)]
    name: Option<&'a RawValue>,
    #[serde(borrow)]
    pid: Option<&'a RawValue>,
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    args: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Arguments<'a> {
    #[serde(borrow)]
    data: Chunk<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Chunk<'a> {
    #[serde(borrow)]
    cpu_profile: CpuProfile<'a>,
    time_deltas: Vec<f64>,
}

/// As a `.cpuprofile` has it, with times from its start.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct CpuProfile<'a> {
    #[serde(borrow)]
    nodes: Vec<&'a RawValue>,
    #[serde(borrow)]
    samples: Vec<&'a RawValue>,
    time_deltas: Vec<f64>,
    #[serde(skip_deserializing)]
    end_time: f64,
}

/// It is an object with a list of events, or just that list.
pub(super) fn recognize(text: &[u8]) -> bool {
    let has_key = |key: &str| memmem::find(text, format!("\"{key}\"").as_bytes()).is_some();
    match text.trim_ascii_start().first() {
        Some(b'{') => has_key("traceEvents") || has_key("systemTraceEvents"),
        Some(b'[') => has_key("ph") && has_key("pid"),
        _ => false,
    }
}

pub(super) fn unpack<'a>(_: &[u8], bytes: Box<dyn BufRead + 'a>) -> Result<Bytes<'a>> {
    let text = json::whole_text(&mut BufReader::new(decode_text(bytes)))?;
    let damaged = |fault: serde_json::Error| json::damaged(FORMAT, &fault.to_string());
    let trace = match text.trim_start().starts_with('[') {
        true => ChromeTrace {
            trace_events: serde_json::from_str(&text).map_err(damaged)?,
            ..ChromeTrace::default()
        },
        false => serde_json::from_str(&text).map_err(damaged)?,
    };
    if let serde_json::Value::String(system) = trace.system_trace_events
        && system.contains("sched_switch")
    {
        return Ok(Box::new(Cursor::new(system)));
    }
    let mut profiles = Vec::new();
    for profile in cpu_profiles(&trace.trace_events).map_err(damaged)? {
        serde_json::to_writer(&mut profiles, &profile).map_err(damaged)?;
    }
    if profiles.is_empty() {
        let text = "it is a Chrome JSON trace with neither the scheduler's events nor a CPU profile; \
                    record with `wakegraph record`, perf or ETW instead";
        return Err(Error::new(ErrorKind::UnsupportedFormat, text));
    }
    Ok(Box::new(Cursor::new(profiles)))
}

/// Joins the chunks of each thread's profile.
fn cpu_profiles<'a>(events: &[TraceEvent<'a>]) -> serde_json::Result<Vec<CpuProfile<'a>>> {
    let mut profiles = IndexMap::<_, CpuProfile<'_>>::new();
    for event in events {
        let name = event.name.map(RawValue::get);
        if let (Some("\"ProfileChunk\"" | "\"CpuProfile\""), Some(args)) = (name, event.args) {
            let Arguments { data } = serde_json::from_str(args.get())?;
            let profile = profiles
                .entry([event.pid, event.id].map(|id| id.map(RawValue::get)))
                .or_default();
            profile.nodes.extend(data.cpu_profile.nodes);
            profile.samples.extend(data.cpu_profile.samples);
            profile.time_deltas.extend(
                data.cpu_profile
                    .time_deltas
                    .into_iter()
                    .chain(data.time_deltas),
            );
        }
    }
    // The last sample lasts as long as the one before.
    let with_end = |profile: CpuProfile<'a>| CpuProfile {
        end_time: profile
            .time_deltas
            .iter()
            .chain(profile.time_deltas.last())
            .sum(),
        ..profile
    };
    Ok(profiles
        .into_values()
        .filter(|profile| !profile.nodes.is_empty())
        .map(with_end)
        .collect())
}
