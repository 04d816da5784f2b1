//! A string argument.

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::ptr::NonNull;

use super::Argument;
use crate::{Error, Result};

/// A string from the agent.
pub(crate) struct Text(NonNull<c_char>);

impl Text {
    pub(crate) fn bytes(&self) -> &[u8] {
        // SAFETY: the agent's contract.
        unsafe { CStr::from_ptr(self.0.as_ptr()) }.to_bytes()
    }

    pub(crate) fn as_os_str(&self) -> &OsStr {
        OsStr::from_bytes(self.bytes())
    }
}

impl Argument for Option<Text> {
    type Raw = *const c_char;

    unsafe fn accept(raw: Self::Raw) -> Result<Self> {
        Ok(NonNull::new(raw.cast_mut()).map(Text))
    }
}

impl Argument for Text {
    type Raw = *const c_char;

    unsafe fn accept(raw: Self::Raw) -> Result<Self> {
        let text = NonNull::new(raw.cast_mut());
        text.map(Text).ok_or(Error::NULL_POINTER)
    }
}
