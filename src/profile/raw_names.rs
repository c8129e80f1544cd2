//! Makes readable the function names that a profile's writer left as the linker had them.

use super::Code;
use crate::util::intern::StrId;

impl Code {
    /// Names each function anew from its system name, if it has one.
    pub fn rename_functions(&mut self, rename: impl Fn(&str) -> String) {
        for function in self
            .functions
            .iter_mut()
            .filter(|function| function.system_name != StrId::default())
        {
            function.name = self
                .strings
                .intern(&rename(&self.strings[function.system_name]));
        }
    }

    /// Demangles each name that is missing or is the system name, and takes off its arguments and
    /// template arguments. pprof does the same, so rows and filters agree with its own.
    pub fn simplify_raw_names(&mut self, demangle: impl Fn(&str) -> String) {
        for function in &mut self.functions {
            if function.name == function.system_name || function.name == StrId::default() {
                function.name = self
                    .strings
                    .intern(&simplify(demangle(&self.strings[function.system_name])));
            }
        }
    }
}

fn simplify(name: String) -> String {
    let may_be_cpp = name.contains(['<', '>', '[', ']']) || name.contains("::");
    // Java's `Type.<init>`, Go's `(*Type[T]).Method` and Rust's `<Type as Trait>::method` would
    // lose their point.
    let needs_brackets =
        || name.contains(".<") || name.contains("]).") || name.starts_with(['<', '(', '[']);
    if !may_be_cpp || needs_brackets() {
        return name;
    }
    without_groups(&without_groups(&name, '(', ')'), '<', '>')
}

/// Drops each balanced group, up to the first bracket that has no partner, as in `operator<`.
fn without_groups(name: &str, open: char, close: char) -> String {
    let mut plain = String::new();
    let mut copied = 0;
    let mut depth = 0;
    for (at, c) in name.char_indices() {
        if c == open {
            if depth == 0 {
                plain.push_str(&name[copied..at]);
                copied = at;
            }
            depth += 1;
        } else if c == close {
            match depth {
                0 => break,
                1 => copied = at + 1,
                _ => {}
            }
            depth -= 1;
        }
    }
    plain + &name[copied..]
}

#[cfg(test)]
mod tests {
    use super::simplify;

    #[test]
    fn arguments_go_unless_the_name_needs_them() {
        for (name, expected) in [
            (
                "std::vector<std::pair<int, int>>::push_back(T (*)(int))",
                "std::vector::push_back",
            ),
            ("a::B<int>::operator<", "a::B::operator<"),
            ("main.(*Server).Run", "main.(*Server).Run"),
            ("sync.(*Map[K]).Load", "sync.(*Map[K]).Load"),
            ("<Vec<T> as Drop>::drop", "<Vec<T> as Drop>::drop"),
        ] {
            assert_eq!(simplify(name.to_owned()), expected);
        }
    }
}
