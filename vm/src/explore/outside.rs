//! The clocks, hashes and I/O that a schedule must control or refuse.

use std::hash::BuildHasher;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use pirn::explore::Cause;
use pirn::explore::host::{self, Fault};
use rustc_hash::FxBuildHasher;

use super::machinery::is_in_machinery;
use super::{is_directed, is_on, is_playing, places, session};
use crate::prelude::*;

/// The wall clock's reading when the virtual one is at zero: the start of 2030.
const EPOCH: Duration = Duration::from_secs(1_893_456_000);

/// Where the next thread's identity hashes start.
static HASH_SEED: AtomicU64 = AtomicU64::new(0);

pub(super) static SEEDER: KnownField<Reference> =
    KnownField::new("java/util/concurrent/ThreadLocalRandom", "seeder");
static LONG_VALUE: KnownField<i64> =
    KnownField::new("java/util/concurrent/atomic/AtomicLong", "value");

/// Native methods that begin or do real I/O: a class, and how their names start. Standard output
/// and error are open already, and may be written.
const REAL_IO: &[(&str, &[&str])] = &[
    ("java/io/FileInputStream", &["open", "read", "available"]),
    ("java/io/FileOutputStream", &["open"]),
    ("java/io/RandomAccessFile", &["open"]),
    (
        "java/io/UnixFileSystem",
        &["create", "delete", "list", "rename", "set"],
    ),
    ("java/lang/ProcessImpl", &["fork"]),
    (
        "java/net/Inet4AddressImpl",
        &["lookup", "getHost", "isReach"],
    ),
    (
        "java/net/Inet6AddressImpl",
        &["lookup", "getHost", "isReach"],
    ),
    ("sun/nio/ch/EPoll", &["create"]),
    ("sun/nio/ch/IOUtil", &["makePipe"]),
    ("sun/nio/ch/Net", &["socket"]),
    ("sun/nio/ch/UnixDomainSockets", &["socket"]),
    ("sun/nio/ch/UnixFileDispatcherImpl", &["read", "pread"]),
    ("sun/nio/fs/LinuxWatchService", &["inotify"]),
    (
        "sun/nio/fs/UnixNativeDispatcher",
        &["open", "link", "mk", "rename", "rmdir", "symlink", "unlink"],
    ),
];

/// The virtual clock, if the caller is directed.
#[inline]
pub(crate) fn monotonic_time() -> Option<Duration> {
    let is_the_programs = || {
        let thread = JavaThread::try_current().filter(|thread| thread.guest().is_inside());
        is_playing() && thread.is_some_and(|thread| !is_in_machinery(thread))
    };
    is_on().then(|| host::clock(is_the_programs))?
}

/// The same, since 1970.
#[inline]
pub(crate) fn wall_time() -> Option<Duration> {
    Some(EPOCH + monotonic_time()?)
}

/// The start of a new thread's identity hashes, if the caller is directed.
#[inline]
pub(crate) fn hash_seed() -> Option<u32> {
    is_directed().then(|| next_seed() as u32)
}

fn next_seed() -> u64 {
    FxBuildHasher.hash_one(HASH_SEED.fetch_add(1, Relaxed))
}

/// Makes identity hashes and `ThreadLocalRandom` follow `seed`. The JDK's other generators are
/// seeded from the clock.
pub(super) fn follow_seed(main: &JavaThread, seed: u64) {
    HASH_SEED.store(FxBuildHasher.hash_one(!seed), Relaxed);
    main.reseed(next_seed() as u32);
    if let Some(seeder) = SEEDER.get_raw(SEEDER.statics()) {
        LONG_VALUE.set(seeder, next_seed() as i64);
    }
}

/// Ends the run if the program is about to do real I/O in `method`, which is native.
#[inline]
pub(crate) fn check_native(thread: &JavaThread, method: &Method) {
    if is_playing() && is_real_io(method) && !is_in_machinery(thread) {
        let site = places::site(thread).map(|site| format!(", from {site}"));
        let message = format!(
            "the program does real I/O in {}.{}{}. No schedule controls files, sockets, other \
             processes or standard input, so give the program a stand-in.",
            method.holder(),
            method.name,
            site.unwrap_or_default()
        );
        session::fail(Fault::new(Cause::Uncontrolled, message), || ());
    }
}

fn is_real_io(method: &Method) -> bool {
    let mut rows = REAL_IO.iter();
    let row = rows.find(|(class, _)| method.holder().name == *class);
    row.is_some_and(|(_, names)| (names.iter()).any(|it| method.name.starts_with(it.as_bytes())))
}
