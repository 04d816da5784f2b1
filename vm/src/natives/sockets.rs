//! Makes a virtual thread that waits for a socket wait in its carrier's reactor. The JDK's own
//! pollers are threads, so each wake-up would cross to another OS thread.
//!
//! A `java.net.Socket` also moves its bytes here, straight to and from the array. That shows when it has
//! been drained, and so spares each request a failed read and a change to the epoll set.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pirn::vm::{Readiness, Stream, park_until_ready};

use crate::object::Array;
use crate::object::racing;
use crate::prelude::*;
use crate::{interpreter, jni, os};

const SOCKET: &str = "sun/nio/ch/NioSocketImpl";
static IS_NONBLOCKING: KnownField<u8> = KnownField::new(SOCKET, "nonBlocking");
static READ_TIMEOUT: KnownField<i32> = KnownField::new(SOCKET, "timeout");
static NUMBER: KnownField<i32> = KnownField::new("java/io/FileDescriptor", "fd");
static IS_OPEN: KnownMethod =
    KnownMethod::new("java/util/function/BooleanSupplier", "getAsBoolean", "()Z");

/// The results in `sun.nio.ch.IOStatus`.
const END_OF_STREAM: i32 = -1;
const UNAVAILABLE: i32 = -2;
const INTERRUPTED: i32 = -3;

#[derive(Default)]
struct Descriptor {
    /// From the first transfer that a virtual thread makes, until it is closed.
    stream: Option<Arc<Stream>>,
    /// Of any other descriptor, by readiness. The JDK lets only one thread wait for each.
    waiters: [Option<pirn::Thread>; 2],
}

fn with_descriptor<T>(number: i32, action: impl FnOnce(&mut Descriptor) -> T) -> T {
    #[repr(align(128))]
    struct Shard(Mutex<Vec<Descriptor>>);
    static SHARDS: [Shard; 128] = [const { Shard(Mutex::new(Vec::new())) }; _];
    let Ok(number) = usize::try_from(number) else {
        return action(&mut Descriptor::default());
    };
    let (mut shard, index) = (
        SHARDS[number % SHARDS.len()].0.lock(),
        number / SHARDS.len(),
    );
    if shard.len() <= index {
        shard.resize_with(index + 1, Descriptor::default);
    }
    action(&mut shard[index])
}

fn readiness_of(event: i32) -> Readiness {
    if event == i32::from(libc::POLLOUT) {
        Readiness::Write
    } else {
        Readiness::Read
    }
}

fn wait(
    thread: &JavaThread,
    nanos: i64,
    park: impl FnOnce(Option<Duration>) -> io::Result<()>,
) -> Result {
    let timeout = (nanos > 0).then(|| Duration::from_nanos(nanos as u64));
    let outcome = thread.park_in(nanos > 0, || park(timeout));
    outcome
        .unwrap_or(Ok(()))
        .map_err(|error| thread.throw(Exception::Io, os::text_of(&error)))
}

pub(super) fn poll(
    thread: &JavaThread,
    number: i32,
    event: i32,
    nanos: i64,
    is_open: Ref,
) -> Result {
    let readiness = readiness_of(event);
    if let Some(stream) = with_descriptor(number, |it| it.stream.clone()) {
        return wait(thread, nanos, |timeout| {
            stream.park_until_ready(readiness, timeout)
        });
    }
    let list = |waiter| with_descriptor(number, |it| it.waiters[readiness as usize] = waiter);
    // A thread that closes the socket either finds this one listed, or is seen by `is_open`.
    list(Some(pirn::current()));
    let outcome = match IS_OPEN.call(thread, &[is_open.into()]) {
        Ok(is_open) if is_open.int() != 0 => wait(thread, nanos, |timeout| {
            park_until_ready(number, readiness, timeout)
        }),
        outcome => outcome.map(drop),
    };
    list(None);
    outcome
}

pub(super) fn poll_selector(thread: &JavaThread, number: i32, nanos: i64) -> Result {
    wait(thread, nanos, |timeout| {
        park_until_ready(number, Readiness::Read, timeout)
    })
}

pub(super) fn stop(_: &JavaThread, number: i32, event: i32) {
    with_descriptor(number, |it| {
        it.stream.iter().for_each(|stream| stream.wake_all());
        let waiter = it.waiters[readiness_of(event) as usize].take();
        waiter.iter().for_each(pirn::vm::unpark);
    });
}

/// The JDK closes a socket only when no thread is using it.
pub(super) fn close(thread: &JavaThread, descriptor: Obj) -> Result {
    drop(with_descriptor(NUMBER.get(descriptor), |it| {
        it.stream.take()
    }));
    jni::call_native(thread, interpreter::running_method(thread))
}

pub(super) fn try_read(
    thread: &JavaThread,
    socket: Obj,
    descriptor: Obj,
    array: Ref,
    start: i32,
    length: i32,
) -> Result<i32> {
    let bytes = Bytes::new(array, start, length);
    match transfer(thread, socket, descriptor, Readiness::Read, &bytes) {
        Ok(0) => Ok(END_OF_STREAM),
        Err(error) if matches!(error.raw_os_error(), Some(libc::ECONNRESET | libc::EPIPE)) => {
            Err(thread.throw(Exception::ConnectionReset, "Connection reset"))
        }
        outcome => status_of(thread, outcome),
    }
}

pub(super) fn try_write(
    thread: &JavaThread,
    socket: Obj,
    descriptor: Obj,
    array: Ref,
    start: i32,
    length: i32,
) -> Result<i32> {
    let bytes = Bytes::new(array, start, length);
    let outcome = transfer(thread, socket, descriptor, Readiness::Write, &bytes);
    status_of(thread, outcome)
}

fn status_of(thread: &JavaThread, outcome: io::Result<usize>) -> Result<i32> {
    match outcome {
        Ok(count) => Ok(count as i32),
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(UNAVAILABLE),
        Err(error) if error.kind() == ErrorKind::Interrupted => Ok(INTERRUPTED),
        Err(error) => Err(thread.throw(Exception::Io, os::text_of(&error))),
    }
}

/// A part of a byte array.
struct Bytes {
    array: Ref,
    offset: usize,
    length: usize,
}

impl Bytes {
    fn new(array: Ref, start: i32, length: i32) -> Self {
        let (start, length) = (start as usize, length as usize);
        Self {
            array,
            offset: array.offset_of(Kind::Byte, start..start + length),
            length,
        }
    }

    fn first(&self) -> *mut u8 {
        self.array.at(self.offset)
    }
}

fn transfer(
    thread: &JavaThread,
    socket: Obj,
    descriptor: Obj,
    readiness: Readiness,
    bytes: &Bytes,
) -> io::Result<usize> {
    let (number, is_read) = (NUMBER.get(descriptor), readiness == Readiness::Read);
    let call = |buffer: *mut u8| {
        let call = if is_read { os::receive } else { os::send };
        // SAFETY: each buffer below has this length, and stays in place.
        unsafe { call(number, buffer, bytes.length) }
    };
    if IS_NONBLOCKING.get(socket) == 0 {
        // The array may move while the call blocks.
        let mut copy = Vec::<u8>::with_capacity(bytes.length);
        let (copy, sent) = (copy.as_mut_ptr(), if is_read { 0 } else { bytes.length });
        // SAFETY: both have room for that much.
        unsafe { racing::copy(bytes.first(), copy, sent) };
        let count = thread.outside(|| call(copy))?;
        // SAFETY: the call has written that much.
        unsafe { racing::copy(copy, bytes.first(), if is_read { count } else { 0 }) };
        return Ok(count);
    }
    // A platform thread waits in the kernel, of which a stream hears nothing.
    if !thread.is_virtual {
        return call(bytes.first());
    }
    // SAFETY: `close` drops it first.
    let open = || Arc::new(unsafe { Stream::new(number) });
    let stream = with_descriptor(number, |it| Arc::clone(it.stream.get_or_insert_with(open)));
    if is_read && READ_TIMEOUT.get(socket) != 0 {
        stream.presume_ready(readiness);
    }
    stream.attempt(readiness, bytes.length, || call(bytes.first()))
}
