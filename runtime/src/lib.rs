//! Virtual threads that can be inspected at any instant.
