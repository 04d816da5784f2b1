//! What the process holds.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::fs;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result};

#[derive(Clone, Copy)]
pub(crate) struct Usage {
    /// Bytes allocated and not freed, apart from [`uncounted`] ones.
    pub(crate) heap: isize,
    /// Bytes of anonymous memory, which leaves out the debug information that dumps map.
    pub(crate) resident: isize,
    pub(crate) descriptors: isize,
}

impl Usage {
    pub(crate) fn measure() -> Result<Self> {
        let heap = HEAP_BYTES.load(Relaxed);
        let status = fs::read_to_string("/proc/self/status")?;
        let kibibytes = status
            .lines()
            .find_map(|line| line.strip_prefix("RssAnon:")?.strip_suffix("kB"))
            .context("/proc/self/status has no RssAnon")?;
        Ok(Self {
            heap,
            resident: kibibytes.trim().parse::<isize>()? * 1024,
            descriptors: fs::read_dir("/proc/self/fd")?.count().try_into()?,
        })
    }
}

/// Leaves what `body` allocates and frees out of [`Usage::heap`]. It is for OS threads only.
pub(crate) fn uncounted<T>(body: impl FnOnce() -> T) -> T {
    COUNTING.set(false);
    let output = body();
    COUNTING.set(true);
    output
}

static HEAP_BYTES: AtomicIsize = AtomicIsize::new(0);

thread_local! {
    static COUNTING: Cell<bool> = const { Cell::new(true) };
}

/// Not inlined, as `migrate` demands of a function that uses a thread-local.
#[inline(never)]
fn count(bytes: isize) {
    if COUNTING.get() {
        HEAP_BYTES.fetch_add(bytes, Relaxed);
    }
}

struct Counter;

#[global_allocator]
static ALLOCATOR: Counter = Counter;

// SAFETY: the system's allocator does the work, and counting neither allocates nor panics.
unsafe impl GlobalAlloc for Counter {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size().cast_signed());
        // SAFETY: the contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-layout.size().cast_signed());
        // SAFETY: the contract is the same.
        unsafe { System.dealloc(block, layout) }
    }
}
