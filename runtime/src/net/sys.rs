//! The system calls that move bytes. None of them waits, since every descriptor is non-blocking.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd};
use std::ptr;

use socket2::SockRef;

/// The kernel refuses a vectored call with more buffers.
pub(super) const MAX_BUFFERS: usize = libc::UIO_MAXIOV as usize;

/// The kernel moves a little under 2 GiB a call at most, however much more it has.
pub(super) const LARGE_TRANSFER: usize = 1 << 30;

/// Makes system calls in a frame of their own, which must not park.
///
/// The compiler keeps `errno`'s address for the length of a function. Inlined into one that parks,
/// `calls` could read the `errno` of a carrier that the thread has left.
#[inline(never)]
pub(super) fn isolated<R>(calls: impl FnOnce() -> R) -> R {
    calls()
}

/// What a descriptor refers to, as far as that changes how it is read and written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A socket on which a short transfer means that the next would have to wait.
    Tcp,
    Socket,
    Other,
}

impl Kind {
    pub(super) fn of(fd: BorrowedFd<'_>) -> Self {
        match SockRef::from(&fd).r#type() {
            Ok(_) => Self::Socket,
            Err(_) => Self::Other,
        }
    }

    pub(super) fn read(self, fd: BorrowedFd<'_>, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            // `recv` skips the file layer's checks.
            Self::Tcp | Self::Socket => (&*SockRef::from(&fd)).read(buffer),
            Self::Other => with_file(fd, |mut file| file.read(buffer)),
        }
    }

    pub(super) fn write(self, fd: BorrowedFd<'_>, buffer: &[u8]) -> io::Result<usize> {
        match self {
            Self::Tcp | Self::Socket => {
                SockRef::from(&fd).send_with_flags(buffer, libc::MSG_NOSIGNAL)
            }
            Self::Other => with_file(fd, |mut file| file.write(buffer)),
        }
    }

    pub(super) fn write_vectored(
        self,
        fd: BorrowedFd<'_>,
        buffers: &[IoSlice<'_>],
    ) -> io::Result<usize> {
        match self {
            Self::Tcp | Self::Socket => {
                SockRef::from(&fd).send_vectored_with_flags(buffers, libc::MSG_NOSIGNAL)
            }
            Self::Other => with_file(fd, |mut file| file.write_vectored(buffers)),
        }
    }
}

pub(super) fn read_vectored(
    fd: BorrowedFd<'_>,
    buffers: &mut [IoSliceMut<'_>],
) -> io::Result<usize> {
    with_file(fd, |mut file| file.read_vectored(buffers))
}

pub(super) fn peek(socket: BorrowedFd<'_>, buffer: &mut [u8]) -> io::Result<usize> {
    // SAFETY: the layouts are the same, and socket2 promises to write only initialised bytes.
    let buffer = unsafe { &mut *(ptr::from_mut(buffer) as *mut [MaybeUninit<u8>]) };
    SockRef::from(&socket).peek(buffer)
}

/// Works on any descriptor.
pub(super) fn set_nonblocking(fd: BorrowedFd<'_>, nonblocking: bool) -> io::Result<()> {
    isolated(|| SockRef::from(&fd).set_nonblocking(nonblocking))
}

fn with_file<R>(fd: BorrowedFd<'_>, call: impl FnOnce(&File) -> R) -> R {
    // SAFETY: the descriptor is open throughout, and this file never closes it.
    let file = ManuallyDrop::new(unsafe { File::from_raw_fd(fd.as_raw_fd()) });
    call(&file)
}
