//! Installs guards in the cheapest way that this kernel has.

use std::env;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::StackError;
use crate::os;

const DEFAULT_MAX_MAP_COUNT: usize = 65_530;

/// Mappings left to the rest of the process. With none, its next large allocation would abort it.
const SPARE_MAPPINGS: usize = 4096;

enum Method {
    Markers,
    Mprotect {
        max_map_count: usize,
        guards: AtomicUsize,
    },
}

static METHOD: LazyLock<Method> = LazyLock::new(|| {
    let forced = env::var_os("PIRN_STACK_GUARD").is_some_and(|method| method == "mprotect");
    if !forced && os::guard_markers_work() {
        return Method::Markers;
    }
    let max_map_count = os::max_map_count().unwrap_or(DEFAULT_MAX_MAP_COUNT);
    Method::Mprotect {
        max_map_count,
        guards: AtomicUsize::new(0),
    }
});

/// Makes every access to `range` fault.
///
/// # Safety
///
/// `range` is whole pages of an arena, and nothing uses it.
pub(super) unsafe fn install(range: Range<usize>) -> Result<(), StackError> {
    let Method::Mprotect {
        max_map_count,
        guards,
    } = &*METHOD
    else {
        // SAFETY: the caller's promise. Markers are refused in locked memory, as after `mlockall`.
        return Ok(unsafe {
            os::guard_with_markers(range.clone()).or_else(|_| os::guard_with_mprotect(range))
        }?);
    };
    let allowed = (max_map_count - SPARE_MAPPINGS.min(max_map_count / 2)) / 2;
    let one_more = |guards: usize| (guards < allowed).then_some(guards + 1);
    guards
        .fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more)
        .map_err(|_| StackError::MapCount(*max_map_count))?;
    // SAFETY: the caller's promise.
    Ok(unsafe { os::guard_with_mprotect(range) }?)
}
