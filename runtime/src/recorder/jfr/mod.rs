//! The JFR file format, version 2.1. A file is a row of chunks, each of which stands alone:
//!
//! ```text
//! header (68 bytes) | events | constant pools | metadata
//! ```

mod bytes;
mod pools;
mod schema;

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use pools::Pools;

use super::event::Entry;
use super::{Event, host};
use crate::os::monotonic_nanos;

const MAGIC_AND_VERSION: &[u8; 8] = b"FLR\0\0\x02\0\x01";
const HEADER_BYTES: usize = 68;
const TICKS_PER_SECOND: u64 = 1_000_000_000;
const COMPRESSED_INTEGERS: u32 = 1;
const LAST_CHUNK: u32 = 2;
const CONSTANT_POOLS: u64 = 1;
/// What the format writes for a time that does not apply.
const NO_TIME: u64 = i64::MIN as u64;

/// All that a recording has dropped so far.
#[derive(Clone, Copy, Default)]
pub(super) struct Loss {
    pub(super) events: u64,
    pub(super) bytes: u64,
}

/// Builds one chunk after another.
pub(super) struct Chunks {
    events: Bytes,
    pools: Pools,
    scratch: Bytes,
    metadata: Bytes,
    /// When this chunk began, on the monotonic clock.
    start: u64,
    /// What turns that into the time since the Unix epoch.
    to_epoch: u64,
}

fn nanos(time: Duration) -> u64 {
    time.as_nanos().min(i64::MAX as u128) as u64
}

fn millis(time: Duration) -> u64 {
    time.as_millis().min(i64::MAX as u128) as u64
}

impl Chunks {
    pub(super) fn new() -> Self {
        let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let start = monotonic_nanos();
        Self {
            events: Bytes::default(),
            pools: Pools::default(),
            scratch: Bytes::default(),
            metadata: schema::metadata(),
            start,
            to_epoch: nanos(since_epoch).wrapping_sub(start),
        }
    }

    /// How much has been added to this chunk.
    pub(super) fn bytes(&self) -> usize {
        self.events.0.len() + self.pools.bytes()
    }

    pub(super) fn add(&mut self, entry: &Entry) {
        let (kind, pools, out) = (entry.event.kind(), &mut self.pools, &mut self.scratch);
        out.0.clear();
        out.numbers([schema::id_of(kind), entry.start]);
        out.numbers(kind.has_duration().then_some(entry.duration));
        out.number(pools.thread(Some(&entry.thread)));
        out.numbers(kind.has_stack().then(|| pools.stack(&entry.stack)));
        write_fields(entry, pools, out);
        self.events.record(out);
    }

    pub(super) fn add_loss(&mut self, before: Loss, now: Loss) {
        let mut out = Bytes::default();
        out.numbers([schema::DATA_LOSS, monotonic_nanos()]);
        out.numbers([now.bytes - before.bytes, now.bytes]);
        out.numbers([now.events - before.events, now.events]);
        self.events.record(&out);
    }

    /// Returns the chunk, and begins the next.
    pub(super) fn finish(&mut self, is_last: bool) -> Vec<u8> {
        let (now, mut body) = (monotonic_nanos(), std::mem::take(&mut self.events));
        let pools_at = HEADER_BYTES + body.0.len();
        let mut pools = Bytes::default();
        // It has no duration, no pools before it, and no flags.
        self.pools
            .finish(pools.numbers([CONSTANT_POOLS, now, 0, 0, 0]));
        body.record(&pools);
        let metadata_at = HEADER_BYTES + body.0.len();
        let size = metadata_at + self.metadata.0.len();

        let places = [size, pools_at, metadata_at].map(|place| place as u64);
        let began = self.start.wrapping_add(self.to_epoch);
        let times = [began, now - self.start, self.start, TICKS_PER_SECOND];
        let flags = COMPRESSED_INTEGERS | if is_last { LAST_CHUNK } else { 0 };
        let mut chunk = Vec::with_capacity(size);
        chunk.extend(MAGIC_AND_VERSION);
        chunk.extend(places.into_iter().chain(times).flat_map(u64::to_be_bytes));
        chunk.extend(flags.to_be_bytes());
        chunk.extend(body.0);
        chunk.extend(&self.metadata.0);
        self.start = now;
        chunk
    }
}

/// Writes the fields that `schema::describe` declares.
#[rustfmt::skip]
fn write_fields(entry: &Entry, pools: &mut Pools, out: &mut Bytes) {
    match &entry.event {
        Event::VirtualThreadStart | Event::VirtualThreadEnd => out.number(host::id_of(&entry.thread)),
        Event::VirtualThreadPinned { operation, carrier } => out
            .text(operation)
            .text("Native frame or explicit pin")
            .number(pools.thread(carrier.as_ref())),
        Event::ThreadPark { class, timeout, until, address } => out
            .number(pools.class(class.as_deref()))
            .numbers([timeout.map_or(NO_TIME, nanos), until.map_or(NO_TIME, millis), *address as u64]),
        Event::ThreadSleep { time } => out.number(nanos(*time)),
        Event::MonitorEnter { class, previous_owner, address } => out
            .number(pools.class(class.as_deref()))
            .numbers([pools.thread(previous_owner.as_ref()), *address as u64]),
        Event::MonitorWait { class, notifier, timeout, timed_out, address } => out
            .numbers([pools.class(class.as_deref()), pools.thread(notifier.as_ref())])
            .numbers([timeout.map_or(0, millis), u64::from(*timed_out), *address as u64]),
        Event::ExecutionSample => out.text("STATE_RUNNABLE"),
        Event::GarbageCollection { id, name, cause } => {
            out.number(u64::from(*id)).text(name).text(cause).numbers([entry.duration; 2])
        }
        Event::SafepointBegin { safepoint_id, threads } => out.numbers([*safepoint_id, *threads as u64]),
        // Each operation is at a safepoint, and its caller waits for it.
        Event::ExecuteVmOperation { operation, caller, safepoint_id } => out
            .text(operation)
            .numbers([true.into(), true.into(), pools.thread(Some(caller)), *safepoint_id]),
        Event::BiasedLockRevocation { lock_class, safepoint_id, previous_owner } => out
            .number(pools.class(Some(lock_class)))
            .numbers([*safepoint_id, pools.thread(previous_owner.as_ref())]),
        Event::BiasedLockSelfRevocation { lock_class } => out.number(pools.class(Some(lock_class))),
        Event::BiasedLockClassRevocation { revoked_class, disable_biasing, safepoint_id } => out
            .number(pools.class(Some(revoked_class)))
            .numbers([u64::from(*disable_biasing), *safepoint_id]),
        Event::Run { carrier: thread } | Event::Wake { woken: thread, .. } => {
            out.number(pools.thread(Some(thread)))
        }
    };
}
