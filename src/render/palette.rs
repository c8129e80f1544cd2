//! The colours of the pictures. Each is a mid-tone that shows on both a light and a dark page.

pub(super) const HOT: &str = "#e0501a";
pub(super) const DECREASE: &str = "#14966b";
pub(super) const NEUTRAL: &str = "#868e9a";
pub(super) const THREAD: &str = "#2f7de1";
pub(super) const WAKES: &str = "#9256e8";
pub(super) const SYSTEM: &str = "#22a0a8";
/// Application code takes one of these by its package, or else by its name. None is close to the
/// colours above, which say what kind of frame it is.
pub(super) const APPLICATION: [&str; 7] = [
    "#e8622c", "#e9b01e", "#6fb03a", "#e066a6", "#b5835a", "#d93a3a", "#b4b82e",
];
