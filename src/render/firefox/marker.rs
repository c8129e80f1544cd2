//! The marker that names a wakeup's waker.

use fxprof_processed_profile::{
    CategoryHandle, MarkerFieldFlags, MarkerFieldFormat, MarkerLocations, Profile as Export,
    StaticSchemaMarker, StaticSchemaMarkerField, StringHandle,
};

pub(super) struct WakeupMarker {
    pub waker: StringHandle,
    pub function: StringHandle,
}

const fn text_field(key: &'static str, label: &'static str) -> StaticSchemaMarkerField {
    StaticSchemaMarkerField {
        key,
        label,
        format: MarkerFieldFormat::String,
        flags: MarkerFieldFlags::SEARCHABLE,
    }
}

impl StaticSchemaMarker for WakeupMarker {
    const UNIQUE_MARKER_TYPE_NAME: &'static str = "Wakeup";
    const DESCRIPTION: Option<&'static str> =
        Some("From the moment the thread was woken until it left the CPU.");
    const LOCATIONS: MarkerLocations = MarkerLocations::MARKER_CHART
        .union(MarkerLocations::MARKER_TABLE)
        .union(MarkerLocations::TIMELINE_OVERVIEW);
    const CHART_LABEL: Option<&'static str> = Some("{marker.data.waker}");
    const TOOLTIP_LABEL: Option<&'static str> = Some("Woken by {marker.data.waker}");
    const TABLE_LABEL: Option<&'static str> = Some("Woken by {marker.data.waker}");
    const FIELDS: &'static [StaticSchemaMarkerField] = &[
        text_field("waker", "Waker"),
        text_field("function", "Waking function"),
    ];

    fn name(&self, firefox: &mut Export) -> StringHandle {
        firefox.intern_string("Wakeup")
    }

    fn category(&self, _: &mut Export) -> CategoryHandle {
        CategoryHandle::OTHER
    }

    fn string_field_value(&self, field_index: u32) -> StringHandle {
        if field_index == 0 {
            self.waker
        } else {
            self.function
        }
    }

    /// Never called: both fields are text.
    fn number_field_value(&self, _: u32) -> f64 {
        0.0
    }
}
