//! Which OS thread has which mutator.
//!
//! A mutator is never freed. A thread that exits only puts it on a list for the next thread, and
//! touches nothing in it. So a thread may exit in the middle of a collection, and neither its
//! remembered set nor the rest of its block is lost.

use std::cell::Cell;
use std::ptr::NonNull;

use parking_lot::Mutex;

use crate::mutator::Mutator;
use crate::remembered::Remembered;

struct Mutators {
    all: Vec<NonNull<Mutator>>,
    idle: Vec<NonNull<Mutator>>,
}

// SAFETY: a mutator is used by one thread at a time: the one that took it under this lock, or a
// collector while the world is stopped.
unsafe impl Send for Mutators {}

static MUTATORS: Mutex<Mutators> = Mutex::new(Mutators {
    all: Vec::new(),
    idle: Vec::new(),
});

/// Gives up the thread's mutator when it is dropped.
struct AtExit;

thread_local! {
    /// Apart from `AT_EXIT`, since a value with no destructor is read with no check.
    static CURRENT: Cell<Option<NonNull<Mutator>>> = const { Cell::new(None) };
    static AT_EXIT: AtExit = const { AtExit };
}

impl Drop for AtExit {
    fn drop(&mut self) {
        MUTATORS.lock().idle.extend(CURRENT.take());
    }
}

#[inline(always)]
pub(crate) fn current() -> NonNull<Mutator> {
    CURRENT.get().unwrap_or_else(attach)
}

#[cold]
#[inline(never)]
fn attach() -> NonNull<Mutator> {
    let mut mutators = MUTATORS.lock();
    let mutator = mutators.idle.pop().unwrap_or_else(|| {
        let new = NonNull::from(Box::leak(Box::new(Mutator::new())));
        mutators.all.push(new);
        new
    });
    CURRENT.set(Some(mutator));
    // This fails in a thread-local's destructor that runs after ours. The mutator is then still
    // collected, but never reused.
    let _ = AT_EXIT.try_with(|_| ());
    mutator
}

/// Takes every mutator's buffer away, and returns their remembered sets.
///
/// # Safety
/// The world is stopped.
pub(crate) unsafe fn interrupt_all() -> Vec<Remembered> {
    // SAFETY: a mutator is never freed, and while the world is stopped no thread uses one.
    let interrupt = |mutator: &NonNull<Mutator>| unsafe { mutator.as_ref() }.interrupt();
    MUTATORS.lock().all.iter().map(interrupt).collect()
}
