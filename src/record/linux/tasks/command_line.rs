//! Decides how much of a command line is saved. Arguments often hold passwords and addresses.

use crate::util::text::file_name;
use crate::wakeups::chromium_type_switches;

/// What may be saved of one process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disclosure {
    /// The program's name, and the switches that give a Chromium process its type.
    Name,
    /// Those, or the title that it has given itself, such as `postgres: background writer`.
    Title,
    Everything,
}

/// `arguments` start with the program. A process that sets its title overwrites them with one.
pub fn to_save(arguments: &[String], disclosure: Disclosure) -> String {
    let line = arguments.join(" ");
    if disclosure == Disclosure::Everything {
        return line;
    }
    let first = arguments.first().map_or("", String::as_str);
    let mut words = first.split_whitespace();
    let program = file_name(words.next().unwrap_or_default())
        .split(['=', '@'])
        .next()
        .unwrap_or_default();
    let switches = chromium_type_switches(program, &line);
    // Some titles repeat the command line, from the program's path or its first option on.
    let is_argument =
        |word: &&str| word.starts_with(['-', '/']) || word.contains('=') || word.contains("://");
    let has_title = disclosure == Disclosure::Title && !first.starts_with(['/', '.']);
    let title = words.take_while(|word| has_title && !is_argument(word));
    let saved: Vec<_> = [program].into_iter().chain(title).chain(switches).collect();
    saved.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn saved(line: &str, disclosure: Disclosure) -> String {
        to_save(
            &Vec::from_iter(line.split('\0').map(str::to_owned)),
            disclosure,
        )
    }

    #[test]
    fn no_argument_is_saved_unless_all_are_asked_for() {
        for (line, name, title) in [
            ("/usr/bin/mysql\0-psecret\0db", "mysql", "mysql"),
            ("login\0secret", "login", "login"),
            ("tool\0--type=secret", "tool", "tool"),
            ("/opt/app secret", "app", "app"),
            (
                "postgres: background writer",
                "postgres:",
                "postgres: background writer",
            ),
            (
                "nginx: master process /usr/sbin/nginx -g secret",
                "nginx:",
                "nginx: master process",
            ),
            ("worker redis://me:secret@host", "worker", "worker"),
            (
                "/usr/lib/chromium/chromium --type=renderer --token=secret --extension-process",
                "chromium --type=renderer --extension-process",
                "chromium --type=renderer --extension-process",
            ),
            (
                "slack\0--type=utility\0--utility-sub-type=network.mojom.NetworkService\0--field-trial-handle=3,secret",
                "slack --type=utility --utility-sub-type=network.mojom.NetworkService --field-trial-handle",
                "slack --type=utility --utility-sub-type=network.mojom.NetworkService --field-trial-handle",
            ),
        ] {
            assert_eq!(saved(line, Disclosure::Name), name);
            assert_eq!(saved(line, Disclosure::Title), title);
            assert_eq!(saved(line, Disclosure::Everything), line.replace('\0', " "));
        }
    }
}
