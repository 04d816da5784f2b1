//! The interpreter. A call from Java to Java takes no native stack, so a thread that parks leaves
//! little there to copy.
//!
//! | File | Job |
//! |---|---|
//! | `dispatch` | going from one instruction to the next |
//! | `run` | what each instruction does when all is well |
//! | `machine` | the registers, and the steps that instructions are made of |
//! | `trap` | the rest: errors, collections, growing the stack |
//! | `link` | resolving an instruction's constant at its first run |
//! | `unwind` | finding a handler |
//! | `call` | calls from Rust |

mod call;
mod dispatch;
mod link;
mod machine;
mod run;
mod trap;
mod unwind;

pub(crate) use dispatch::{resume, run};
pub(crate) use trap::Trap;
pub(crate) use unwind::catches;

use crate::prelude::*;

/// The method of the youngest frame.
pub(crate) fn running_method(thread: &JavaThread) -> &'static Method {
    thread
        .stack
        .activations()
        .next()
        .expect("a method is running")
        .method()
}
