//! A carrier's own state, and its outer loop.

use std::cell::{Cell, RefCell, RefMut};
use std::fmt::{self, Write};
use std::sync::Arc;
use std::time::Duration;
use std::{io, iter, ptr};

use super::placement::Placement;
use super::queue::RunQueue;
use super::search::Sighting;
use super::stacks::Stacks;
use super::{Post, Shared, Signal};
use crate::facade::atomic::Ordering::Relaxed;
use crate::facade::{Instant, MODEL, const_thread_local};
use crate::inspect::ObserverCache;
use crate::thread::record::{Record, Suspender};
use crate::thread::{OsThreadEntry, Thread, slab};

/// How often a busy carrier aims to look at its timers, the injector and a peer.
const CHORE_INTERVAL: Duration = Duration::from_micros(50);

/// Reading the clock costs as much as two switches, so the interval is counted in mounts, and the
/// count follows how long they take. This bounds it, for when short turns suddenly become long.
const MAX_MOUNTS_BETWEEN_CHORES: u32 = 128;
const MAX_MOUNTS_WITH_TIMERS: u32 = 16;

/// The oldest fresh thread is run at most this often, since each opens another branch of a tree.
const OLDEST_FRESH_INTERVAL: Duration = Duration::from_micros(200);
const OLDEST_FRESH_MOUNTS: u64 = 8;

const_thread_local! {
    static CURRENT: Cell<*const Carrier> = Cell::new(ptr::null());
}

/// What an OS thread needs to become a carrier.
pub(crate) struct CarrierSeed {
    pub(super) shared: Arc<Shared>,
    pub(super) index: usize,
    pub(super) queue: RunQueue,
}

/// It lives on its OS thread's stack, and is reached only from that OS thread.
pub(crate) struct Carrier {
    shared: Arc<Shared>,
    /// Our own entry in `shared`.
    post: *const Post,
    pub(super) index: usize,
    pub(super) migrate: bool,
    pub(super) has_peers: bool,
    /// The mounted thread's, while its own code runs and it is not pinned. Otherwise null.
    pub(super) suspender: Cell<*const Suspender>,
    pub(super) mounts_until_chores: Cell<u32>,
    /// How many threads of the last mail have yet to be run.
    unread_mail: Cell<u32>,
    /// It has woken or offered a thread elsewhere since it last searched.
    pub(super) expects_mail: Cell<bool>,
    pub(super) queue: RunQueue,
    pub(super) placement: Placement,
    pub(super) stacks: Stacks,
    pub(super) observers: ObserverCache,
    /// Threads that began to run here, less those that ended here.
    pub(super) residents: Cell<isize>,
    pub(super) victim: Cell<usize>,
    pub(super) sightings: Box<[Cell<Sighting>]>,
    records: RefCell<slab::Cache>,
    entry: OsThreadEntry,
}

/// When something last happened, in time and in mounts.
#[derive(Clone, Copy, Default)]
struct Moment {
    time: Instant,
    mounts: u64,
}

impl CarrierSeed {
    pub(crate) fn name(&self) -> String {
        format!("carrier-{}", self.index)
    }

    /// Makes the calling OS thread a carrier until the runtime stops. `report` hears whether that
    /// could be done.
    pub(crate) fn run(self, report: impl FnOnce(io::Result<()>)) {
        let entry = OsThreadEntry::new(Some(&self.name()), Some((&self.shared, self.index)));
        let Self {
            shared,
            index,
            queue,
        } = self;
        let carrier = Carrier {
            post: &raw const shared.posts[index],
            index,
            migrate: shared.config.migrate,
            has_peers: shared.posts.len() > 1,
            suspender: Cell::new(ptr::null()),
            mounts_until_chores: Cell::new(0),
            queue,
            unread_mail: Cell::new(0),
            expects_mail: Cell::new(false),
            placement: Placement::default(),
            stacks: Stacks::default(),
            observers: ObserverCache::default(),
            residents: Cell::new(0),
            victim: Cell::new(0),
            sightings: shared.posts.iter().map(|_| Cell::default()).collect(),
            records: RefCell::default(),
            entry,
            shared,
        };
        CURRENT.with(|current| current.set(&raw const carrier));
        let prepared = carrier.prepare();
        let may_run = prepared.is_ok();
        report(prepared);
        if may_run {
            carrier.run();
        }
        carrier.post().sampler.close();
        CURRENT.with(|current| current.set(ptr::null()));
    }
}

impl Carrier {
    /// Calls `action` with the calling OS thread's carrier. It must not unmount.
    #[inline(always)]
    pub(crate) fn with_current<T>(action: impl FnOnce(Option<&Self>) -> T) -> T {
        // The compiler assumes that a function stays on one OS thread, and would reuse the address
        // of a thread-local from before an unmount. It cannot reuse what it does not see.
        #[inline(never)]
        fn current() -> *const Carrier {
            CURRENT.try_with(Cell::get).unwrap_or(ptr::null())
        }
        // SAFETY: the pointer is set only while the carrier is in place, on this OS thread.
        action(unsafe { current().as_ref() })
    }

    #[inline(always)]
    pub(crate) fn shared(&self) -> &Shared {
        &self.shared
    }

    #[inline(always)]
    pub(crate) fn post(&self) -> &Post {
        // SAFETY: it is part of `shared`, which we keep alive.
        unsafe { &*self.post }
    }

    #[inline(always)]
    pub(crate) fn records(&self) -> RefMut<'_, slab::Cache> {
        self.records.borrow_mut()
    }

    #[inline(always)]
    fn mounted(&self) -> Option<&'static Record> {
        // SAFETY: rule 6 of the record.
        unsafe { self.post().activity.mounted.load(Relaxed).as_ref() }
    }

    /// The mounted thread, or else the carrier itself.
    #[inline]
    pub(crate) fn current_thread(&self) -> Thread {
        let record = self.mounted().unwrap_or(self.entry.thread.record());
        // SAFETY: neither thread has finished.
        Thread::clone(&*unsafe { Thread::uncounted(record) })
    }

    /// The mounted thread and its suspender, unless it is pinned.
    #[inline(always)]
    pub(crate) fn unmountable(&self) -> Option<(&'static Record, *const Suspender)> {
        let suspender = self.suspender.get();
        if suspender.is_null() {
            None
        } else {
            Some((self.mounted()?, suspender))
        }
    }

    /// New mail would queue behind the last, so it is left until then, to gather into a batch.
    #[inline(always)]
    pub(super) fn must_read_signals(&self) -> bool {
        self.unread_mail.update(|unread| unread.saturating_sub(1));
        self.post().is_signalled()
            && !(self.unread_mail.get() > 0 && self.post().signals().is_only(Signal::Mail))
    }

    pub(super) fn expect_mail(&self) {
        self.expects_mail.set(true);
    }

    pub(super) fn look_at_clock_soon(&self) {
        self.mounts_until_chores
            .update(|mounts| mounts.min(MAX_MOUNTS_WITH_TIMERS));
    }

    fn prepare(&self) -> io::Result<()> {
        self.post().thread.get_or_init(|| self.entry.thread.clone());
        if MODEL {
            return Ok(());
        }
        // SAFETY: the reporter reads a thread-local and constant fields, and only formats them.
        unsafe { pirn_continuation::set_overflow_reporter(report_overflow) };
        pirn_continuation::prepare_os_thread().map_err(io::Error::other)?;
        self.post().sampler.open()
    }

    #[inline(never)]
    fn run(&self) {
        let (mut last_chores, mut last_promotion) = (self.moment(), Moment::default());
        loop {
            if !self.read_signals() {
                return self.stop();
            }
            if self.mounts_until_chores.get() == 0 {
                self.do_chores(&mut last_chores, &mut last_promotion);
            }
            if let Some(thread) = self.pop().or_else(|| self.search()) {
                self.carry(thread);
            }
        }
    }

    /// Returns `false` when it is time to stop.
    fn read_signals(&self) -> bool {
        let post = self.post();
        loop {
            let signals = post.take_signals();
            if signals.has(Signal::Stop) {
                return false;
            }
            if signals.has(Signal::Mail) {
                let mail = iter::from_fn(|| post.take_mail()).map(|thread| self.push_back(thread));
                self.unread_mail.set(mail.count() as u32);
            }
            if signals.has(Signal::Offer) {
                self.note_offers();
            }
            if !self.entry.thread.record().state.load().is_suspended() {
                if signals.has(Signal::Check) {
                    self.observers.refresh(&self.shared.observers);
                    self.take_injected();
                }
                return true;
            }
            self.surrender();
            post.sleep_until(Instant::NEVER);
        }
    }

    fn moment(&self) -> Moment {
        Moment {
            time: Instant::now(),
            mounts: self.post().activity.mounts.load(Relaxed),
        }
    }

    fn do_chores(&self, last: &mut Moment, last_promotion: &mut Moment) {
        let now = self.moment();
        self.fire_timers(self.post(), now.time);
        self.take_injected();
        if now.time.since(last_promotion.time) >= OLDEST_FRESH_INTERVAL
            && now.mounts - last_promotion.mounts >= OLDEST_FRESH_MOUNTS
        {
            *last_promotion = now;
            self.promote_oldest_fresh();
            if self.has_peers {
                self.relieve_a_peer(now.time);
            }
            self.trim_stacks(now.time);
        }
        let mount_time =
            now.time.since(last.time).as_nanos() as u64 / (now.mounts - last.mounts).max(1);
        let mounts = CHORE_INTERVAL.as_nanos() as u64 / mount_time.max(1);
        self.mounts_until_chores
            .set(mounts.clamp(1, MAX_MOUNTS_BETWEEN_CHORES.into()) as u32);
        if self.post().timers.earliest() != Instant::NEVER {
            self.look_at_clock_soon();
        }
        *last = now;
    }

    /// A thread that was left behind may have lent this OS thread's locals, which must then last.
    fn stop(&self) {
        let hosts_a_straggler = if self.migrate {
            !self.shared.is_quiet()
        } else {
            self.residents.get() > 0
        };
        self.post().activity.idle.store(true, Relaxed);
        if hosts_a_straggler {
            loop {
                self.post().take_signals();
                self.post().sleep_until(Instant::NEVER);
            }
        }
    }
}

/// Keeps the calling virtual thread, if there is one, on its carrier for as long as this lives.
/// Its waits then block the carrier.
pub(crate) struct Pin(*const Suspender);

impl Pin {
    #[inline]
    pub(crate) fn new() -> Self {
        Self(Self::replace_suspender(ptr::null()))
    }

    #[inline]
    fn replace_suspender(new: *const Suspender) -> *const Suspender {
        Carrier::with_current(|carrier| {
            carrier.map_or(ptr::null(), |carrier| carrier.suspender.replace(new))
        })
    }
}

impl Drop for Pin {
    #[inline]
    fn drop(&mut self) {
        if !self.0.is_null() {
            Self::replace_suspender(self.0);
        }
    }
}

fn report_overflow(out: &mut dyn Write, size: usize) -> Option<fmt::Result> {
    // SAFETY: a mounted thread has not finished.
    let thread = unsafe { Thread::uncounted(Carrier::with_current(|carrier| carrier?.mounted())?) };
    Some(writeln!(
        out,
        "\nvirtual thread {} has overflowed its {} KiB stack; raise the size with \
         pirn::Builder::stack_size, or for every thread with pirn::RuntimeBuilder::stack_size",
        *thread,
        size / 1024
    ))
}
