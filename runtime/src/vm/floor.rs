//! How far the caller's stack goes.

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use pirn_continuation::Stack;

use crate::os;

std::thread_local! {
    /// The stack that was asked about last. No address ever passes from one stack to another while
    /// this OS thread lives.
    static LATEST: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
    static OS_STACK: OnceCell<Range<usize>> = const { OnceCell::new() };
}

/// The lowest usable address of the stack that the caller is on now, so that a VM can throw before
/// it overflows. It changes only on the way into and out of [`foreign`](super::foreign).
///
/// It is zero on a stack that another library made.
// Never inlined, for the reason given at `Carrier::with_current`.
#[inline(never)]
pub fn stack_floor() -> usize {
    let local = 0_u8;
    let (here, (floor, top)) = ((&raw const local).addr(), LATEST.get());
    if (floor..top).contains(&here) {
        floor
    } else {
        look_up(here)
    }
}

/// The end of the stack that the caller is on now, unless another library made it.
#[inline(never)]
pub(crate) fn stack_top() -> Option<usize> {
    (stack_floor() != 0).then(|| LATEST.get().1)
}

fn look_up(address: usize) -> usize {
    let os_stack = || {
        let find = || os::own_stack().unwrap_or_default();
        OS_STACK.with(|stack| stack.get_or_init(find).clone())
    };
    let stack = Stack::usable_range_around(address).unwrap_or_else(os_stack);
    LATEST.set((stack.start, stack.end));
    if stack.contains(&address) {
        stack.start
    } else {
        0
    }
}
