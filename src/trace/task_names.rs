//! Matches what a user types against the name and the id of a thread or process.

/// Linux keeps this many bytes of a name.
const LINUX_NAME_BYTES: usize = 15;

fn is_named(name: &str, wanted: &str) -> bool {
    let name = name.to_lowercase();
    let wanted = wanted.to_lowercase();
    let stem = |name: &str| name.strip_suffix(".exe").unwrap_or(name).to_owned();
    stem(&name) == stem(&wanted) || (name.len() == LINUX_NAME_BYTES && wanted.starts_with(&name))
}

/// Whether a user who types `wanted` means the thread or process with this name and id.
pub(crate) fn matches_task(wanted: &str, name: Option<&str>, id: Option<u32>) -> bool {
    let wanted = wanted.trim();
    wanted == "*"
        || (id.is_some() && wanted.parse().ok() == id)
        || name.is_some_and(|name| is_named(name, wanted))
}
