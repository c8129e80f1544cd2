//! The colours of the pictures. Each is a mid-tone that shows on both a light and a dark page.

pub(super) const HOT: &str = "#e0501a";
pub(super) const DECREASE: &str = "#14966b";
pub(super) const NEUTRAL: &str = "#868e9a";
pub(super) const THREAD: &str = "#2f7de1";
pub(super) const WAKES: &str = "#9256e8";
pub(super) const SYSTEM: &str = "#22a0a8";
/// Application code takes one of these by its name, so that neighbours differ.
pub(super) const APPLICATION: [&str; 5] = ["#e8622c", "#ee7d24", "#f09a22", "#e9b01e", "#e5533c"];
