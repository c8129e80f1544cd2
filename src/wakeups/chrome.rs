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

/// Whether the command line is that of a child of Chromium, under any name.
fn is_child(command_line: &str) -> bool {
    let has = |switch: &str| words(command_line).any(|word| word.starts_with(switch));
    has("--type=") && CHILD_SWITCHES.into_iter().any(has)
}

fn is_in_family(name: &str) -> bool {
    let name = name.to_lowercase();
    FAMILY.iter().any(|start| name.starts_with(start)) && !name.contains("driver")
}

/// The switches of a command line that give its process a type. Those that only reveal Chromium
/// lose their values.
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) fn type_switches<'a>(program: &str, command_line: &'a str) -> Vec<&'a str> {
    const TYPE_SWITCHES: [&str; 3] = ["--type", "--utility-sub-type", "--extension-process"];
    let needed = |word: &'a str| match word.split('=').next()? {
        name if TYPE_SWITCHES.contains(&name) => Some(word),
        name => CHILD_SWITCHES.contains(&name).then_some(name),
    };
    match is_in_family(program) || is_child(command_line) {
        true => words(command_line).filter_map(needed).collect(),
        false => Vec::new(),
    }
}

/// The type of each process that has one.
pub(super) fn types(processes: &[Process]) -> Vec<Option<ChromeType>> {
    let revealed: HashSet<_> = processes
        .iter()
        .filter(|process| process.command_line.as_deref().is_some_and(is_child))
        .map(|process| process.name.to_lowercase())
        .collect();
    let in_family = |process: &&Process| {
        revealed.contains(&process.name.to_lowercase()) || is_in_family(&process.name)
    };
    processes
        .iter()
        .map(|process| Some(process).filter(in_family).and_then(ChromeType::of))
        .collect()
}
