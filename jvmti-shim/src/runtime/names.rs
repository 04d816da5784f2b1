//! Names for native functions.

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;

use pirn::inspect::Symbol;

/// The name of the function at `address`, or `None` if no loaded file holds that address.
///
/// Every carrier has frames in libc that have no symbol, and agents expect each method of a trace
/// to have a name. Such a function is named by its place, as in `libc.so.6+0x88f10`.
pub(super) fn function_name(address: *const c_void) -> Option<String> {
    Symbol::at(address.addr()).name.or_else(|| {
        let mut info = MaybeUninit::<libc::Dl_info>::uninit();
        // SAFETY: `dladdr` takes any address. If it succeeds it fills `info`, whose file name is a
        // C string.
        let (path, base) = unsafe {
            let found = libc::dladdr(address, info.as_mut_ptr()) != 0;
            let info = found.then(|| info.assume_init())?;
            (
                CStr::from_ptr(info.dli_fname).to_string_lossy(),
                info.dli_fbase,
            )
        };
        let file = path.rsplit('/').next()?;
        Some(format!("{file}+{:#x}", address.addr() - base.addr()))
    })
}
