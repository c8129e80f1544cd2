//! Finds what `wakegraph record` followed in an ETL. The file has no room for that, but it has the
//! recorder's own command line.

use crate::trace::{ProcessId, ProcessRole, Trace};

/// The values of `-p`, if this is a command line of `wakegraph record`.
fn named_processes(command_line: &str) -> Option<Vec<&str>> {
    let words = command_line
        .split_whitespace()
        .map(|word| word.trim_matches('"'));
    let mut words = words
        .skip_while(|&word| word != "record")
        .take_while(|&word| word != "--");
    words.next()?;
    let mut names = Vec::new();
    while let Some(word) = words.next() {
        let value = match word {
            "-p" | "--process" => words.next(),
            _ => word.strip_prefix("--process=").or(word.strip_prefix("-p")),
        };
        names.extend(
            value
                .into_iter()
                .flat_map(|value| value.trim_start_matches('=').split(',')),
        );
    }
    Some(names)
}

/// Gives their roles to the recorder, to what it started or was told to follow, and to their
/// descendants. The ETL's processes are those from this index on.
pub(super) fn mark(trace: &mut Trace, first_process: usize) {
    let processes = &trace.tasks.processes;
    let own = || (first_process..processes.len()).map(ProcessId::new);
    let as_recorder = |id: ProcessId| {
        let process =
            Some(&processes[id]).filter(|it| it.name.eq_ignore_ascii_case("wakegraph.exe"))?;
        Some((id, named_processes(process.command_line.as_deref()?)?))
    };
    let Some((recorder, names)) = own().find_map(as_recorder) else {
        return;
    };
    let is_named = |id: &ProcessId| names.iter().any(|name| processes[*id].is_called(name));
    let mut followed: Vec<_> = own().filter(is_named).collect();
    followed.extend(trace.descendants(followed.iter().copied().chain([recorder])));
    for id in followed {
        trace.tasks.processes[id].role = ProcessRole::Followed;
    }
    trace.tasks.processes[recorder].role = ProcessRole::Recorder;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_recorders_child_and_the_named_processes_are_followed() {
        let mut trace = Trace::default();
        trace.begin();
        let recorder = r#""C:\my tools\wakegraph.exe" record -p Chrome,14 -- app.exe -p other"#;
        for (pid, parent_pid, name) in [
            (10, 1, "wakegraph.exe"),
            (11, 10, "app.exe"),
            (12, 1, "chrome.exe"),
            (13, 12, "helper.exe"),
            (14, 1, "by_id.exe"),
            (15, 1, "other.exe"),
        ] {
            let id = trace.tasks.process(pid);
            let process = &mut trace.tasks.processes[id];
            process.parent_pid = Some(parent_pid);
            process.name = name.to_owned();
            process.command_line = Some(recorder.to_owned());
        }
        mark(&mut trace, 0);
        let roles: Vec<_> = trace.tasks.processes.iter().map(|it| it.role).collect();
        assert_eq!(roles[0], ProcessRole::Recorder);
        assert_eq!(roles[1..5], [ProcessRole::Followed; 4]);
        assert_eq!(roles[5], ProcessRole::Bystander);
    }
}
