//! What the heap needs of the VM: a stopped world, and its roots.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;
use std::{io, mem};

use parking_lot::Mutex;
use pirn::vm::Safepoint;
use pirn_heap::{Host, Roots, Settings, Strength};

use crate::jvmti::classes::system::VERBOSE_GC;
use crate::jvmti::heap::{begin_collection, end_collection};
use crate::object::{GLOBALS, WEAK_GLOBALS};
use crate::prelude::*;
use crate::thread::{self, State, WORLD};
use crate::unloading::{self, Dead, Running};
use crate::{boot, natives, os, recorder};

type Work = Box<dyn FnOnce() + Send>;

/// The collector's OS threads. The first starts with the VM, since a program may leave none to be had.
#[derive(Default)]
struct Crew {
    all: Vec<JoinHandle<()>>,
    /// For each that has no work yet. It ends if this is dropped.
    idle: Vec<Sender<Work>>,
}

static CREW: Mutex<Crew> = Mutex::new(Crew {
    all: Vec::new(),
    idle: Vec::new(),
});

impl Crew {
    /// Starts threads until `count` are idle.
    fn fill(&mut self, count: usize) -> io::Result<()> {
        while self.idle.len() < count {
            let (sender, receiver) = mpsc::channel::<Work>();
            let name = format!("collector-{}", self.all.len());
            let wait = move || receiver.recv().into_iter().for_each(|work| work());
            self.all.push(thread::spawn_joinable(&name, 0, wait)?);
            self.idle.push(sender);
        }
        Ok(())
    }
}

struct Collector {
    stopped: Mutex<Option<Safepoint<State>>>,
    /// These two are a full collection's.
    running: Mutex<Option<Running>>,
    dead: Mutex<Option<Dead>>,
}

pub(crate) fn start() {
    static COLLECTOR: Collector = Collector {
        stopped: Mutex::new(None),
        running: Mutex::new(None),
        dead: Mutex::new(None),
    };
    let options = boot::options();
    let share = options.max_heap_share.map(pirn_heap::share_of_memory);
    let share = share.map(|bytes| bytes.max(options.initial_heap.unwrap_or(0)));
    let settings = Settings {
        initial_bytes: options.initial_heap,
        max_bytes: options.max_heap.or(share),
        stress_bytes: options.stress_gc_bytes,
    };
    pirn_heap::start(settings, &COLLECTOR).unwrap_or_else(|error| boot::fail(error));
    let started = CREW.lock().fill(1);
    started.unwrap_or_else(|error| boot::fail(os::no_thread(error)));
}

/// Returns once the collector has no OS threads. The next collection starts them again.
pub(crate) fn dismiss_threads() {
    pirn_heap::dismiss_collectors();
    let Crew { all, idle } = mem::take(&mut *CREW.lock());
    drop(idle);
    all.into_iter().for_each(|thread| _ = thread.join());
}

impl Host for Collector {
    fn stop_world(&self) {
        recorder::events::collection_begins();
        let stopped = WORLD.stop("CollectGarbage");
        begin_collection();
        *self.stopped.lock() = Some(stopped);
    }

    fn resume_world(&self) {
        if VERBOSE_GC.load(Relaxed) {
            let usage = pirn_heap::usage();
            let (young, full) = (usage.young_collections, usage.full_collections);
            say!(
                "[gc] {young} young, {full} full, {:?} paused: {}M of {}M",
                usage.paused,
                usage.used >> 20,
                usage.committed >> 20
            );
        }
        recorder::events::collection_ends();
        end_collection(|| drop(self.stopped.lock().take()));
        drop(self.dead.lock().take());
    }

    fn while_stopped(&self, wait: &mut dyn FnMut()) {
        // The mutator is this OS thread's, so even a suspension must not unmount the thread.
        pirn::vm::pin();
        JavaThread::current().outside(wait);
        pirn::vm::unpin();
    }

    fn strong_roots(&self, full: bool, roots: &mut Roots<'_>) {
        let stopped = self.stopped.lock();
        let stopped = stopped.as_ref().expect("the world is stopped");
        // A thread that has not run since the last collection refers only to old objects.
        if full {
            stopped.drain_touched(|_| {});
            let mut running = Running::default();
            stopped.for_each_guest(|guest| {
                guest.report_roots(roots);
                running.add(guest);
            });
            running.report_roots(roots);
            *self.running.lock() = Some(running);
        } else {
            stopped.drain_touched(|guest| guest.report_roots(roots));
        }
        thread::report_unstarted(roots);
        // SAFETY: each slot is reported once, and is never freed.
        GLOBALS.for_each_at_risk(full, |slot, _| unsafe { roots.slot(slot.as_ptr()) });
    }

    fn weak_roots(&self, strength: Strength, survivor: &mut dyn FnMut(Obj) -> Option<Obj>) {
        if strength == Strength::Phantom {
            WEAK_GLOBALS.for_each_at_risk(pirn_heap::is_full_collection(), |slot, object| {
                slot.store(survivor(object).map_or(0, Obj::bits), Relaxed)
            });
        }
    }

    fn unload(&self) {
        let (stopped, running) = (self.stopped.lock(), self.running.lock().take());
        let (stopped, running) = stopped.as_ref().zip(running).expect("it has had roots");
        // SAFETY: the heap has called, and those were the roots.
        *self.dead.lock() = Some(unsafe { unloading::unload(stopped, &running) });
    }

    fn references_are_pending(&self) {
        natives::announce_pending_references();
    }

    fn reserve_threads(&self, wanted: usize) -> usize {
        let mut crew = CREW.lock();
        // Fewer will do.
        _ = crew.fill(wanted);
        crew.idle.len()
    }

    fn spawn_thread(&self, work: Work) {
        let mut crew = CREW.lock();
        // Only an exploration, which has dismissed them, has none that is idle.
        crew.fill(1)
            .unwrap_or_else(|error| boot::abort(os::no_thread(error)));
        let sent = crew.idle.pop().map(|thread| thread.send(work));
        assert!(matches!(sent, Some(Ok(()))), "an idle thread waits");
    }
}
