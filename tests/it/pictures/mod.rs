//! HTML, SVG, flame graphs and the Firefox export.
