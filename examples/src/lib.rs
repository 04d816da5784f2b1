//! What the example programs share.
//!
//! | `cargo run --release -p pirn-examples --bin` | Shows |
//! |---|---|
//! | `http-server` | a thread for each connection, dumps under load, and shutdown by cancellation |
//! | `async-interop` | reqwest called from virtual threads, and a tokio task that awaits one |
//! | `soak` | every primitive in every mode, under random cancellation, panics and dumps |
//! | `twine` | a VM on `pirn::vm`: a small Lisp with a moving collector, whose frames JVMTI agents see |

pub mod http;
pub mod twine;
