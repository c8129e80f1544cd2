//! Labels the processes of Chrome and its relatives, each from its own command line.

use foldhash::HashSet;

use crate::trace::Process;

/// How their names start. Linux cuts a name at 15 bytes.
const FAMILY: [&str; 5] = ["chrome", "chromium", "google-chrome", "msedge", "electron"];
/// Switches that only Chromium gives its children. They reveal an Electron app under any name.
const CHILD_SWITCHES: [&str; 4] = [
    "--field-trial-handle",
    "--mojo-platform-channel-handle",
    "--utility-sub-type",
    "--renderer-client-id",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct ChromeType {
    pub kind: String,
    /// What a utility does.
    pub subtype: Option<String>,
}

impl ChromeType {
    pub fn label(&self) -> &str {
        self.subtype.as_ref().unwrap_or(&self.kind)
    }

    fn of(process: &Process) -> Option<Self> {
        let line = process.command_line.as_deref()?;
        let value = |switch: &str| {
            words(line)
                .find_map(|word| word.strip_prefix(switch))
                .map(|value| value.trim_matches('"'))
        };
        let kind = match value("--type=") {
            None if process.name.contains("crashpad") => "crashpad",
            None => "browser",
            Some("crashpad-handler") => "crashpad",
            Some("renderer") if value("--extension-process").is_some() => "extension",
            Some(kind) => kind,
        };
        let subtype = value("--utility-sub-type=")
            .filter(|_| kind == "utility")
            .and_then(|name| name.rsplit('.').next());
        Some(Self {
            kind: kind.to_owned(),
            subtype: subtype.filter(|name| !name.is_empty()).map(str::to_owned),
        })
    }
}

fn words(command_line: &str) -> impl Iterator<Item = &str> {
    command_line
        .split_whitespace()
        .map(|word| word.trim_matches('"'))
}

/// The type of each process that has one.
pub(super) fn types(processes: &[Process]) -> Vec<Option<ChromeType>> {
    let has = |process: &Process, switch: &str| {
        words(process.command_line.as_deref().unwrap_or("")).any(|word| word.starts_with(switch))
    };
    let is_child = |process: &&Process| {
        has(process, "--type=") && CHILD_SWITCHES.iter().any(|switch| has(process, switch))
    };
    let revealed: HashSet<_> = processes
        .iter()
        .filter(is_child)
        .map(|process| process.name.to_lowercase())
        .collect();
    let in_family = |process: &&Process| {
        let name = process.name.to_lowercase();
        revealed.contains(&name)
            || (FAMILY.iter().any(|start| name.starts_with(start)) && !name.contains("driver"))
    };
    processes
        .iter()
        .map(|process| Some(process).filter(in_family).and_then(ChromeType::of))
        .collect()
}
