//! The java launcher's command line, and the search for a JDK.
