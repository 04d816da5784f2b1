//! A carrier's own state, and its outer loop.

use std::cell::{Cell, RefCell, RefMut};
use std::fmt::{self, Write};
use std::ops::Range;
use std::sync::Arc;
use std::{io, iter, ptr};

use super::chores::Chores;
use super::foreign::ForeignStack;
use super::pins::{Pins, Stall};
use super::placement::Placement;
use super::queue::RunQueue;
use super::search::Sighting;
use super::stacks::Stacks;
use super::startup::abort_on_panic;
use super::{Post, Shared, Signal};
use crate::facade::atomic::Ordering::{Relaxed, Release};
use crate::facade::{Instant, MODEL, const_thread_local};
use crate::inspect::ObserverCache;
use crate::thread::record::{PRIVATE_STACK, Record, Suspender};
use crate::thread::{OsThreadEntry, Thread, set_current_record, slab};

const_thread_local! {
    static CURRENT: Cell<*const Carrier> = Cell::new(ptr::null());
}

/// It lives on its OS thread's stack, and is reached only from that OS thread.
pub(crate) struct Carrier {
    shared: Arc<Shared>,
    /// Our own entry in `shared`.
    post: *const Post,
    pub(super) index: usize,
    pub(super) migrate: bool,
    /// The mounted thread's, while its own code runs and it is not pinned. Otherwise null.
    pub(super) suspender: Cell<*const Suspender>,
    pub(super) pins: Pins,
    pub(super) foreign: ForeignStack,
    pub(super) mounts_until_chores: Cell<u32>,
    /// The count of mounts by which the threads of the last mail will have run.
    mail_due: Cell<u64>,
    /// It has woken or offered a thread elsewhere since it last searched.
    pub(super) expects_mail: Cell<bool>,
    /// A wait has blocked it since this was cleared.
    pub(crate) has_blocked: Cell<bool>,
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

impl Carrier {
    /// Makes the calling OS thread a carrier until the runtime stops. `report` hears whether that
    /// could be done.
    pub(super) fn serve(
        shared: Arc<Shared>,
        index: usize,
        queue: RunQueue,
        report: impl FnOnce(io::Result<()>),
    ) {
        let carrier = Carrier {
            post: &raw const shared.posts[index],
            index,
            migrate: shared.config.migrate,
            suspender: Cell::new(ptr::null()),
            pins: Pins::default(),
            foreign: ForeignStack::default(),
            mounts_until_chores: Cell::new(0),
            queue,
            mail_due: Cell::new(0),
            expects_mail: Cell::new(false),
            has_blocked: Cell::new(false),
            placement: Placement::default(),
            stacks: Stacks::default(),
            observers: ObserverCache::default(),
            residents: Cell::new(0),
            victim: Cell::new(0),
            sightings: vec![Cell::default(); shared.posts.capacity()].into(),
            records: RefCell::default(),
            entry: OsThreadEntry::new(Some(&super::startup::name(index)), Some((&shared, index))),
            shared,
        };
        CURRENT.with(|current| current.set(&raw const carrier));
        carrier.set_mounted(None);
        let prepared = carrier
            .prepare()
            .inspect_err(|_| carrier.post().write_off());
        let may_run = prepared.is_ok();
        report(prepared);
        if !may_run {
            return carrier.retire();
        }
        let mut starting = Some(Stall::excused());
        abort_on_panic(|| {
            (carrier.shared.wrapper.0)(index, &mut || {
                drop(starting.take().expect("a carrier can serve only once"));
                abort_on_panic(|| carrier.run());
                carrier.retire();
            });
            assert!(starting.is_none(), "a carrier's wrapper must call serve");
        });
    }

    /// From here on the OS thread is like any other.
    fn retire(&self) {
        self.post().sampler.close();
        CURRENT.with(|current| current.set(ptr::null()));
    }

    /// The carrier as a thread.
    pub(crate) fn thread(&self) -> &Thread {
        &self.entry.thread
    }

    /// As [`with_current`](Self::with_current), for a function that is never inlined itself, and
    /// calls this once, before any unmount.
    #[inline(always)]
    pub(crate) fn with_current_once<T>(action: impl FnOnce(Option<&Self>) -> T) -> T {
        // SAFETY: as in `with_current`.
        action(unsafe { CURRENT.try_with(Cell::get).unwrap_or(ptr::null()).as_ref() })
    }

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
    pub(super) fn mounted(&self) -> Option<&'static Record> {
        // SAFETY: rule 6 of the record.
        unsafe { self.post().activity.mounted.load(Relaxed).as_ref() }
    }

    /// Makes `thread` the mounted and the current one, or with `None` the carrier itself current.
    #[inline(always)]
    pub(super) fn set_mounted(&self, thread: Option<&'static Record>) {
        let mounted = thread.map_or(ptr::null_mut(), |thread| ptr::from_ref(thread).cast_mut());
        self.post().activity.mounted.store(mounted, Release);
        set_current_record(thread.unwrap_or(self.entry.thread.record()));
    }

    /// This carrier's index, if the threads that wait here can go on only here, and not on a peer.
    pub(crate) fn binding_index(&self) -> Option<usize> {
        (!self.migrate && self.has_peers()).then_some(self.index)
    }

    /// The addresses of the run stack that the caller is on, if it is on one.
    pub(crate) fn shared_stack_of_mounted(&self) -> Option<Range<usize>> {
        let (record, suspender) = self.unmountable()?;
        let (top, size) = (suspender.addr(), self.shared.config.stack_size);
        (record.run_stack.load(Relaxed) != PRIVATE_STACK).then(|| top - size..top)
    }

    #[inline(always)]
    pub(super) fn has_peers(&self) -> bool {
        self.shared.posts.len() > 1
    }

    /// The mounted thread and its suspender, unless it is pinned.
    #[inline(always)]
    pub(crate) fn unmountable(&self) -> Option<(&'static Record, *const Suspender)> {
        let mut suspender = self.suspender.get();
        if suspender.is_null() {
            suspender = Some(self.release_tethers()).filter(|freed| !freed.is_null())?;
        }
        Some((self.mounted()?, suspender))
    }

    /// New mail would queue behind the last, so it is left until then, to gather into a batch.
    #[inline(always)]
    pub(super) fn must_read_signals(&self) -> bool {
        let post = self.post();
        post.is_signalled()
            && !(post.signals().is_only(Signal::Mail)
                && post.activity.mounts.load(Relaxed) < self.mail_due.get())
    }

    pub(super) fn expect_mail(&self) {
        self.expects_mail.set(true);
    }

    fn prepare(&self) -> io::Result<()> {
        self.post().thread.get_or_init(|| self.entry.thread.clone());
        if MODEL {
            return Ok(());
        }
        // SAFETY: the reporter reads a thread-local and constant fields, and only formats them.
        unsafe { pirn_continuation::set_overflow_reporter(report_overflow) };
        pirn_continuation::prepare_os_thread().map_err(io::Error::other)?;
        self.post().sampler.open()?;
        crate::os::shorten_timer_slack();
        self.post().os_thread.get_or_init(crate::os::own_thread_id);
        Ok(())
    }

    #[inline(never)]
    fn run(&self) {
        let mut chores = Chores::default();
        loop {
            if !self.read_signals() {
                return self.stop();
            }
            if self.mounts_until_chores.get() == 0 {
                self.do_chores(&mut chores);
            }
            if let Some(thread) = self.pop().or_else(|| self.search()) {
                self.carry(thread);
            }
        }
    }

    /// Returns `false` when it is time to stop.
    pub(super) fn read_signals(&self) -> bool {
        let post = self.post();
        loop {
            let signals = post.take_signals();
            if signals.has(Signal::Stop) {
                return false;
            }
            if signals.has(Signal::Mail) {
                let count = self.push_arrivals(iter::from_fn(|| post.take_mail()));
                self.mail_due
                    .set(post.activity.mounts.load(Relaxed) + count as u64);
            }
            if signals.has(Signal::Offer) {
                self.note_offers();
            }
            if !self.entry.thread.record().state.load().is_suspended() {
                if signals.has(Signal::Check) {
                    self.observers.refresh(&self.shared.observers);
                    self.mounts_until_chores.set(0);
                }
                return true;
            }
            self.surrender();
            post.sleep_until(Instant::NEVER);
        }
    }

    /// A thread that was left behind may have lent this OS thread's locals, which must then last.
    fn stop(&self) {
        let hosts_a_straggler = if self.migrate {
            !self.shared.is_quiet()
        } else {
            self.residents.get() > 0
        };
        self.post().activity.idle.store(true, Relaxed);
        self.post().close_reactor();
        if hosts_a_straggler {
            loop {
                self.post().take_signals();
                self.post().sleep_until(Instant::NEVER);
            }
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
