//! Remembers from run to run which files a server does not have.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::time::Duration;

use crate::symbols::locate::search_path::caches;

/// As long as debuginfod's own client remembers.
const REMEMBERED_FOR: Duration = Duration::from_secs(600);

/// A file with the server's answer, whose age is that of the miss.
/// Its name is a hash, as a URL may hold a password.
pub(crate) struct Miss(PathBuf);

impl Miss {
    pub fn of(url: &str, parts: &[&str]) -> Self {
        let mut hasher = DefaultHasher::new();
        (url, parts).hash(&mut hasher);
        Self(
            caches()
                .join("wakegraph")
                .join("misses")
                .join(format!("{:016x}", hasher.finish())),
        )
    }

    /// What the server answered, if that was a short while ago.
    pub fn recent_answer(&self) -> Option<String> {
        let age = fs::metadata(&self.0)
            .and_then(|found| found.modified())
            .ok()?
            .elapsed()
            .ok()?;
        fs::read_to_string(&self.0)
            .ok()
            .filter(|answer| age < REMEMBERED_FOR && !answer.is_empty())
    }

    /// A cache that cannot be written only costs the request again.
    pub fn note(&self, answer: &str) {
        let _ = self.0.parent().map(fs::create_dir_all);
        let _ = fs::write(&self.0, answer);
    }
}
