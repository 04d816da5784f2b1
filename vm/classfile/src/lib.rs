//! Reads, checks and verifies Java class files.
