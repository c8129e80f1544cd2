//! Records a trace.
