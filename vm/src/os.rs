//! The VM's own system calls.

use std::ffi::c_int;
use std::fs::File;
use std::num::NonZero;
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};
use std::{io, mem, ptr};

use crate::{boot, explore};

pub(crate) fn processors() -> usize {
    static COUNT: LazyLock<usize> = LazyLock::new(|| {
        let available = || std::thread::available_parallelism().map_or(1, NonZero::get);
        boot::options().active_processors.unwrap_or_else(available)
    });
    *COUNT
}

pub(crate) fn page_size() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The clock of `System.nanoTime`, which the JDK's libraries read too.
#[inline]
pub(crate) fn monotonic_nanos() -> i64 {
    explore::monotonic_time().map_or_else(
        || read_clock(libc::CLOCK_MONOTONIC),
        |time| time.as_nanos() as i64,
    )
}

/// The processor time of the calling OS thread.
pub(crate) fn thread_cpu_nanos() -> i64 {
    read_clock(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// The processor time of one OS thread, for any other to read while that lives.
#[derive(Clone, Copy)]
pub(crate) struct CpuClock(libc::clockid_t);

impl CpuClock {
    pub(crate) fn of_caller() -> Self {
        let mut clock = 0;
        // SAFETY: the thread is alive, and the pointer is to a clock's id.
        unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &raw mut clock) };
        Self(clock)
    }

    pub(crate) fn nanos(self) -> i64 {
        read_clock(self.0)
    }
}

#[inline]
fn read_clock(clock: libc::clockid_t) -> i64 {
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the pointer is to a `timespec`.
    unsafe { libc::clock_gettime(clock, &raw mut now) };
    now.tv_sec * 1_000_000_000 + now.tv_nsec
}

pub(crate) fn since_epoch() -> Duration {
    explore::wall_time().unwrap_or_else(|| SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

/// Returns how many of the averages the system has, or -1.
pub(crate) fn load_averages(averages: &mut [f64]) -> i32 {
    // SAFETY: the pointer is to that many.
    unsafe { libc::getloadavg(averages.as_mut_ptr(), averages.len() as c_int) }
}

/// What to tell the user when an OS thread cannot start. The kernel's own words name no limit.
pub(crate) fn no_thread(error: io::Error) -> String {
    format!(
        "unable to create native thread: {error}; check `ulimit -u`, `ulimit -v` and the \
         container's limit on processes"
    )
}

pub(crate) fn name_os_thread(name: &str) {
    let mut bytes = [0; 16];
    let kept = &name.as_bytes()[..name.floor_char_boundary(bytes.len() - 1)];
    bytes[..kept.len()].copy_from_slice(kept);
    // SAFETY: the name ends in NUL.
    unsafe { libc::prctl(libc::PR_SET_NAME, bytes.as_ptr()) };
}

/// What a signal does now: `SIG_DFL`, `SIG_IGN` or a function.
pub(crate) fn signal_handler(signal: c_int) -> usize {
    // SAFETY: zeroes make a `sigaction`, and the call only reads the current one.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &raw mut action);
        action.sa_sigaction
    }
}

/// Returns whether the kernel has agreed.
///
/// # Safety
///
/// `handler` is `SIG_DFL`, `SIG_IGN`, or a function that may run in a signal handler.
pub(crate) unsafe fn set_signal_handler(signal: c_int, handler: usize) -> bool {
    // SAFETY: zeroes make a `sigaction`, and the rest is the caller's promise.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (handler, libc::SA_RESTART | libc::SA_ONSTACK);
        libc::sigaction(signal, &raw const action, ptr::null_mut()) == 0
    }
}

pub(crate) fn raise(signal: c_int) {
    // SAFETY: it has no preconditions.
    unsafe { libc::raise(signal) };
}

/// The effective user.
pub(crate) fn user() -> libc::uid_t {
    // SAFETY: it has no preconditions.
    unsafe { libc::geteuid() }
}

/// The effective group.
pub(crate) fn group() -> libc::gid_t {
    // SAFETY: it has no preconditions.
    unsafe { libc::getegid() }
}

/// The effective user that the other end had when it connected.
pub(crate) fn peer_user(stream: &UnixStream) -> io::Result<libc::uid_t> {
    let mut peer = libc::ucred {
        pid: 0,
        uid: libc::uid_t::MAX,
        gid: 0,
    };
    let (socket, mut size) = (stream.as_raw_fd(), size_of_val(&peer) as libc::socklen_t);
    let (level, option, value) = (libc::SOL_SOCKET, libc::SO_PEERCRED, &raw mut peer);
    // SAFETY: the pointers are to a `ucred` and its size.
    match unsafe { libc::getsockopt(socket, level, option, value.cast(), &raw mut size) } {
        0 => Ok(peer.uid),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Makes each `accept` fail with `EINVAL`, even one that is waiting.
pub(crate) fn stop_listening(listener: &UnixListener) {
    // SAFETY: it takes no pointers.
    unsafe { libc::shutdown(listener.as_raw_fd(), libc::SHUT_RDWR) };
}

/// Has `action` run even if it is native code that calls `exit`.
pub(crate) fn at_exit(action: extern "C" fn()) {
    // SAFETY: the function is safe to call.
    unsafe { libc::atexit(action) };
}

/// A process that [`fork`] has made, and that has not been waited for.
pub(crate) struct Child(libc::pid_t);

impl Child {
    pub(crate) fn wait(self) -> ExitStatus {
        let mut status = 0;
        // SAFETY: the call only writes `status`.
        unsafe { libc::waitpid(self.0, &raw mut status, 0) };
        ExitStatus::from_raw(status)
    }

    pub(crate) fn kill(self) {
        // SAFETY: it takes no pointers. Until the wait, the id is no other process's.
        unsafe { libc::kill(self.0, libc::SIGKILL) };
        self.wait();
    }
}

/// Returns `None` in the child, which is killed if the calling OS thread ends.
///
/// # Safety
///
/// No other OS thread holds a lock, or is in the middle of anything that the child will use.
pub(crate) unsafe fn fork() -> io::Result<Option<Child>> {
    // SAFETY: the caller's promise. `prctl` takes no pointers here.
    unsafe {
        match libc::fork() {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
                Ok(None)
            }
            child => Ok(Some(Child(child))),
        }
    }
}

/// Makes standard output and standard error go to `file`.
pub(crate) fn redirect_output(file: &File) {
    for stream in [libc::STDOUT_FILENO, libc::STDERR_FILENO] {
        // SAFETY: the stream stays open.
        unsafe { libc::dup2(file.as_raw_fd(), stream) };
    }
}

/// Ends the process, and runs no exit handlers.
pub(crate) fn exit_at_once() -> ! {
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(0) }
}

/// Lets the process open as many files as it may ever, as `java` does.
pub(crate) fn raise_descriptor_limit() {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the pointers are to an `rlimit`.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &raw mut limit) == 0 {
            limit.rlim_cur = limit.rlim_cur.max(limit.rlim_max.min(1 << 20));
            libc::setrlimit(libc::RLIMIT_NOFILE, &raw const limit);
        }
    }
}

/// Zeroed pages that can be written and executed, and are never unmapped.
pub(crate) fn map_executable(bytes: usize) -> io::Result<&'static mut [u8]> {
    let access = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: the kernel chooses the address, so the pages are nobody else's.
    unsafe {
        match libc::mmap(ptr::null_mut(), bytes, access, flags, -1, 0) {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(std::slice::from_raw_parts_mut(start.cast(), bytes)),
        }
    }
}

/// Makes every core fetch `code`, which has just been written, and which none is running.
pub(crate) fn prepare_to_execute(code: &[u8]) {
    unsafe extern "C" {
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    let range = code.as_ptr_range();
    // SAFETY: the range is mapped.
    unsafe { __clear_cache(range.start, range.end) };
    // The other cores must also drop what they have fetched ahead.
    #[cfg(target_arch = "aarch64")]
    for command in [
        libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE,
        libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE,
    ] {
        // SAFETY: it takes no pointer.
        unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) };
    }
}

/// Reads from a socket.
///
/// # Safety
///
/// `length` bytes at `buffer` may be written.
// Never inlined, since `errno` is the OS thread's.
#[inline(never)]
pub(crate) unsafe fn receive(socket: c_int, buffer: *mut u8, length: usize) -> io::Result<usize> {
    // SAFETY: the caller's promise.
    let count = unsafe { libc::recv(socket, buffer.cast(), length, 0) };
    usize::try_from(count).map_err(|_| io::Error::last_os_error())
}

/// Writes to a socket.
///
/// # Safety
///
/// `length` bytes at `buffer` may be read.
#[inline(never)]
pub(crate) unsafe fn send(socket: c_int, buffer: *mut u8, length: usize) -> io::Result<usize> {
    // SAFETY: the caller's promise.
    let count = unsafe { libc::send(socket, buffer.cast(), length, libc::MSG_NOSIGNAL) };
    usize::try_from(count).map_err(|_| io::Error::last_os_error())
}

/// An error as the JDK's libraries word it, with no number.
pub(crate) fn text_of(error: &io::Error) -> String {
    match error.raw_os_error() {
        Some(number) => errno::Errno(number).to_string(),
        None => error.to_string(),
    }
}
