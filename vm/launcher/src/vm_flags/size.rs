//! Sizes, and the limits on them.

use crate::{Exit, Options};

/// The limits are HotSpot's, so that a command line is right for both VMs or for neither.
pub(super) const MAX_STACK: usize = 1 << 30;
const MIN_STACK: usize = 136 << 10;
const MIN_MAX_HEAP: usize = 2 << 20;
const MIN_INITIAL_HEAP: usize = 1 << 20;

/// Reads a decimal or `0x` number that may end in `k`, `m`, `g` or `t`.
pub(super) fn parse(text: &str) -> Option<usize> {
    let text = text.to_ascii_lowercase();
    let (digits, shift) = [('k', 10), ('m', 20), ('g', 30), ('t', 40)]
        .into_iter()
        .find_map(|(unit, shift)| Some((text.strip_suffix(unit)?, shift)))
        .unwrap_or((&text, 0));
    let (digits, radix) = digits
        .strip_prefix("0x")
        .map_or((digits, 10), |hex| (hex, 16));
    let number = usize::from_str_radix(digits, radix).ok();
    number
        .filter(|_| !digits.starts_with('+'))?
        .checked_mul(1 << shift)
}

/// Zero asks for the default.
pub(super) fn unless_zero(size: usize) -> Option<usize> {
    (size != 0).then_some(size)
}

/// Checks the sizes that have won.
pub(super) fn check(options: &Options) -> Result<(), Exit> {
    let is_below = |size: Option<usize>, limit: usize| size.is_some_and(|size| size < limit);
    if is_below(options.stack_size, MIN_STACK) {
        let mut exit = Exit::bad_vm_flag("");
        exit.stderr.remove(0);
        exit.stdout = format!(
            "\nThe Java thread stack size specified is too small. Specify at least {}k\n",
            MIN_STACK >> 10
        );
        return Err(exit);
    }
    let fault = if is_below(options.max_heap, options.initial_heap.unwrap_or(0)) {
        "Initial heap size set to a larger value than the maximum heap size"
    } else if is_below(options.max_heap, MIN_MAX_HEAP) {
        "Too small maximum heap"
    } else if is_below(options.initial_heap, MIN_INITIAL_HEAP) {
        "Too small initial heap"
    } else {
        return Ok(());
    };
    Err(Exit::cannot_initialize(fault))
}
