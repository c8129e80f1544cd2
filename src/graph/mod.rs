//! The weighted call graph and call tree of a profile.

pub(crate) mod drawing;

/// The view's pruned call graph, ready to draw.
pub(crate) fn draw(_view: &crate::profile::View) -> crate::error::Result<drawing::Drawing> {
    Err(crate::error::invalid!("not built yet"))
}
