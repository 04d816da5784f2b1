//! What the process holds.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{fs, ptr};

use anyhow::{Context, Result};

#[derive(Clone, Copy)]
pub(crate) struct Usage {
    /// Bytes allocated and not freed, apart from [`uncounted`] ones.
    pub(crate) heap: isize,
    /// Bytes of anonymous memory, which leaves out the debug information that dumps map.
    pub(crate) resident: isize,
    /// Those that are not `pollers`.
    pub(crate) descriptors: isize,
    /// epoll instances and eventfds.
    pub(crate) pollers: isize,
}

impl Usage {
    pub(crate) fn measure() -> Result<Self> {
        let heap = HEAP_BYTES.load(Relaxed);
        let status = fs::read_to_string("/proc/self/status")?;
        let kibibytes = status
            .lines()
            .find_map(|line| line.strip_prefix("RssAnon:")?.strip_suffix("kB"))
            .context("/proc/self/status has no RssAnon")?;
        let (mut descriptors, mut pollers) = (0, 0);
        for entry in fs::read_dir("/proc/self/fd")? {
            match fs::read_link(entry?.path())?
                .to_string_lossy()
                .starts_with("anon_inode:[event")
            {
                true => pollers += 1,
                false => descriptors += 1,
            }
        }
        Ok(Self {
            heap,
            resident: kibibytes.trim().parse::<isize>()? * 1024,
            descriptors,
            pollers,
        })
    }
}

/// Leaves what `body` allocates out of [`Usage::heap`]. It is for OS threads only.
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
fn is_counting() -> bool {
    COUNTING.get()
}

/// Follows each block with a mark that says whether it was counted, since any thread may free it.
struct Counter;

#[global_allocator]
static ALLOCATOR: Counter = Counter;

fn with_mark(layout: Layout) -> Option<Layout> {
    Some(layout.extend(Layout::new::<bool>()).ok()?.0)
}

// SAFETY: the system's allocator does the work, and counting neither allocates nor panics.
unsafe impl GlobalAlloc for Counter {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: a layout with a mark is never empty.
        let block = with_mark(layout).map_or(ptr::null_mut(), |it| unsafe { System.alloc(it) });
        if !block.is_null() {
            let counted = is_counting();
            // SAFETY: the block has room for its mark.
            unsafe { block.add(layout.size()).cast::<bool>().write(counted) };
            if counted {
                HEAP_BYTES.fetch_add(layout.size().cast_signed(), Relaxed);
            }
        }
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `alloc` made the block from this layout, and marked it.
        unsafe {
            if block.add(layout.size()).cast::<bool>().read() {
                HEAP_BYTES.fetch_sub(layout.size().cast_signed(), Relaxed);
            }
            System.dealloc(block, with_mark(layout).unwrap_unchecked());
        }
    }
}
