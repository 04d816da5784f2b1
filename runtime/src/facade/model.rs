//! The facade under loom.
