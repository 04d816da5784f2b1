//! The methods and traits that several socket types have, each written once.

/// Defines a socket type around the one of the same name in `$std`.
macro_rules! socket {
    ($(#[$doc:meta])* $name:ident wraps $std:ty, $kind:expr) => {
        $(#[$doc])*
        pub struct $name(std::sync::Arc<super::socket::Socket<$std>>);

        impl $name {
            const KIND: super::sys::Kind = $kind;

            /// Takes over a socket from std, with its timeouts. Its descriptor becomes
            /// non-blocking, and so do any duplicates.
            pub fn from_std(socket: $std) -> std::io::Result<Self> {
                super::socket::Socket::from_std(socket, Self::KIND).map(Self)
            }

            /// Hands the socket over to std, with its timeouts and its blocking mode.
            ///
            /// # Errors
            ///
            /// If a [clone](Self::try_clone) is alive. The socket then stays open for the clones.
            pub fn into_std(self) -> std::io::Result<$std> {
                self.0.into_std()
            }

            /// Another handle to the same socket, with which it shares every setting.
            pub fn try_clone(&self) -> std::io::Result<Self> {
                Ok(Self(std::sync::Arc::clone(&self.0)))
            }

            /// Makes later calls fail with `WouldBlock` rather than wait. Such calls are never
            /// cancelled.
            pub fn set_nonblocking(&self, nonblocking: bool) -> std::io::Result<()> {
                self.0.fd.set_nonblocking(nonblocking);
                Ok(())
            }

            forward! {
                /// Takes the error that is pending on the socket (`SO_ERROR`).
                take_error() -> Option<std::io::Error>;
            }
        }

        impl TryFrom<$std> for $name {
            type Error = std::io::Error;

            fn try_from(socket: $std) -> std::io::Result<Self> {
                Self::from_std(socket)
            }
        }

        impl TryFrom<$name> for $std {
            type Error = std::io::Error;

            fn try_from(socket: $name) -> std::io::Result<Self> {
                socket.into_std()
            }
        }

        impl std::os::fd::AsFd for $name {
            fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
                std::os::fd::AsFd::as_fd(&self.0.fd)
            }
        }

        impl std::os::fd::AsRawFd for $name {
            fn as_raw_fd(&self) -> std::os::fd::RawFd {
                std::os::fd::AsRawFd::as_raw_fd(&self.0.fd)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Debug::fmt(self.0.fd.get_ref(), formatter)
            }
        }
    };
}

/// Defines methods that never wait as calls of std's.
macro_rules! forward {
    ($($(#[$doc:meta])* $method:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        $(#[$doc])*
        pub fn $method(&self $(, $argument: $type)*) -> std::io::Result<$output> {
            self.0.std(|socket| socket.$method($($argument),*))
        }
    )*};
}

/// Defines the methods for read and write timeouts.
macro_rules! timeouts {
    () => {
        /// How long each read may wait. `None`, the default, is for ever.
        pub fn read_timeout(&self) -> std::io::Result<Option<std::time::Duration>> {
            Ok(self.0.fd.read_timeout())
        }

        /// How long each write may wait. `None`, the default, is for ever.
        pub fn write_timeout(&self) -> std::io::Result<Option<std::time::Duration>> {
            Ok(self.0.fd.write_timeout())
        }

        /// Makes later reads fail with `TimedOut` once they have waited this long. Zero is an error.
        pub fn set_read_timeout(&self, limit: Option<std::time::Duration>) -> std::io::Result<()> {
            self.0.fd.set_read_timeout(limit)
        }

        /// Makes later writes fail with `TimedOut` once they have waited this long. Zero is an error.
        pub fn set_write_timeout(&self, limit: Option<std::time::Duration>) -> std::io::Result<()> {
            self.0.fd.set_write_timeout(limit)
        }
    };
}

/// Defines what listeners have beside `accept`.
macro_rules! listener {
    ($name:ident accepts $stream:ty) => {
        impl $name {
            /// Calls [`accept`](Self::accept) again and again. As in std, it never ends, so leave
            /// the loop on cancellation or a shutdown.
            pub fn incoming(&self) -> impl Iterator<Item = std::io::Result<$stream>> + '_ {
                std::iter::repeat_with(|| self.accept().map(|(stream, _)| stream))
            }

            /// Refuses new connections. From then on, [`accept`](Self::accept) fails with
            /// `InvalidInput` rather than wait, in threads that already wait too.
            pub fn shutdown(&self) -> std::io::Result<()> {
                self.0.shutdown(std::net::Shutdown::Read)
            }

            fn with_large_backlog(self) -> std::io::Result<Self> {
                // The kernel lowers this to `net.core.somaxconn`.
                self.0.raw(|raw| raw.listen(i32::MAX))?;
                Ok(self)
            }
        }
    };
}

/// Defines what connected streams have.
macro_rules! stream {
    ($name:ident) => {
        impl $name {
            /// Waits for data as `read` does, but leaves it to be read again.
            pub fn peek(&self, buffer: &mut [u8]) -> std::io::Result<usize> {
                let fd = std::os::fd::AsFd::as_fd(self);
                self.0.fd.read_with(|_| super::sys::peek(fd, buffer))
            }

            /// Ends reading, writing or both. Threads that wait to do so return at once: a read
            /// with zero bytes, and a write with `BrokenPipe`.
            pub fn shutdown(&self, how: std::net::Shutdown) -> std::io::Result<()> {
                self.0.shutdown(how)
            }

            timeouts!();
        }

        read_and_write!([] $name, |stream| &stream.0.fd);
        read_and_write!([] &$name, |stream| &stream.0.fd);
    };
}

/// Implements `Read` and `Write` as calls of those of `&Fd`.
macro_rules! read_and_write {
    ([$($generics:tt)*] $type:ty, |$this:ident| $fd:expr) => {
        impl<$($generics)*> std::io::Read for $type {
            #[inline]
            fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
                let $this = self;
                std::io::Read::read(&mut $fd, buffer)
            }

            fn read_vectored(
                &mut self,
                buffers: &mut [std::io::IoSliceMut<'_>],
            ) -> std::io::Result<usize> {
                let $this = self;
                std::io::Read::read_vectored(&mut $fd, buffers)
            }
        }

        impl<$($generics)*> std::io::Write for $type {
            #[inline]
            fn write(&mut self, buffer: &[u8]) -> std::io::Result<usize> {
                let $this = self;
                std::io::Write::write(&mut $fd, buffer)
            }

            fn write_vectored(
                &mut self,
                buffers: &[std::io::IoSlice<'_>],
            ) -> std::io::Result<usize> {
                let $this = self;
                std::io::Write::write_vectored(&mut $fd, buffers)
            }

            fn flush(&mut self) -> std::io::Result<()> {
                Ok(())
            }
        }
    };
}
