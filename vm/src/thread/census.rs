//! What threads are doing at one instant, and whom they wait for.

use std::cell::LazyCell;
use std::collections::HashMap;

use pirn::vm::Safepoint;
use pirn_jvmti::host::Graph;

use super::{State, Status, WORLD, Waits, status};
use crate::debug;
use crate::jvmti::heap;
use crate::prelude::*;
use crate::trace::{self, Position};

static PARK_BLOCKER: KnownField<Reference> = KnownField::new("java/lang/Thread", "parkBlocker");
static SYNCHRONIZER: KnownClass =
    KnownClass::new("java/util/concurrent/locks/AbstractOwnableSynchronizer");
static OWNER: KnownField<Reference> = KnownField::new(
    "java/util/concurrent/locks/AbstractOwnableSynchronizer",
    "exclusiveOwnerThread",
);

/// An object, as it was when the world stopped.
#[derive(Clone, Copy)]
pub(crate) struct Lock(pub(crate) Obj, pub(crate) &'static Class);

impl Lock {
    fn of(object: Obj) -> Self {
        Self(object, object.class())
    }
}

/// One thread. Its objects may move once the world goes on.
pub(crate) struct Entry {
    pub(crate) object: Obj,
    pub(crate) id: i64,
    pub(crate) title: String,
    pub(crate) status: Status,
    pub(crate) state: &'static str,
    pub(crate) is_suspended: bool,
    pub(crate) waits: Waits,
    /// Each with its depth.
    pub(crate) frames: Vec<(Position, u32)>,
    pub(crate) held: Vec<(Lock, u32)>,
    pub(crate) awaited: Option<(&'static str, Lock)>,
    /// The thread that has the awaited lock.
    pub(crate) owner: Option<Obj>,
    /// The id of the thread that must act before this one can.
    pub(crate) blocked_by: Option<i64>,
    /// The `java.util.concurrent` locks that it owns, if they were looked for.
    pub(crate) synchronizers: Option<Vec<Lock>>,
    /// On the classes of its frames and locks.
    leases: Vec<Lease>,
}

impl Entry {
    fn of(state: &State, object: Obj, thread_of_locker: impl Fn(u32) -> Option<Obj>) -> Self {
        let (id, (status, words)) = (status::ID.get(object), Status::of(object));
        let sort = match () {
            () if state.is_virtual => " virtual",
            () if status::is_daemon(object) => " daemon",
            () => "",
        };
        let monitor = Obj::from_bits(state.awaited.get());
        let (awaited, owner) = match (status, monitor, PARK_BLOCKER.get_raw(object)) {
            (_, Some(monitor), _) => {
                let verb = match status {
                    Status::Blocked => "waiting to lock",
                    _ => "waiting on",
                };
                let owner = monitor.with_lock_word(|word| word.owner());
                let owner = owner.and_then(thread_of_locker);
                (Some((verb, monitor)), owner.filter(|&it| it != object))
            }
            (Status::Parked | Status::TimedParked, _, Some(blocker)) => {
                let is_lock = blocker.is_instance_of(SYNCHRONIZER.get());
                let owner = is_lock.then(|| OWNER.get_raw(blocker)).flatten();
                (Some(("parking to wait for", blocker)), owner)
            }
            _ => (None, None),
        };
        let waits_for_good = matches!(status, Status::Blocked | Status::Parked);
        let held = state.monitors();
        Self {
            object,
            id,
            title: format!("\"{}\" #{id}{sort}", status::name_of(object).escape_debug()),
            status,
            state: words,
            is_suspended: debug::is_suspended(state),
            waits: state.with_any_rare(|rare| rare.waits).unwrap_or_default(),
            frames: trace::visible(state)
                .map(|frame| (Position::of(&frame), frame.depth))
                .collect(),
            held: held
                .iter()
                .filter_map(|held| Some((Lock::of(Obj::from_bits(held.object)?), held.depth)))
                .collect(),
            awaited: awaited.map(|(verb, object)| (verb, Lock::of(object))),
            owner,
            blocked_by: owner.filter(|_| waits_for_good).map(status::id_of),
            synchronizers: None,
            leases: Vec::new(),
        }
    }

    fn lease_classes(&mut self) {
        self.leases = trace::leases(self.frames.iter().map(|&(position, _)| position));
        let locks = self.held.iter().map(|(lock, _)| lock);
        let locks = locks.chain(self.awaited.iter().map(|(_, lock)| lock));
        let locks = locks.chain(self.synchronizers.iter().flatten());
        self.leases.extend(locks.map(|lock| lock.1.owner.lease()));
    }
}

/// Stops the world, and lets `read` have the threads that are wanted before it goes on.
/// `with_synchronizers` adds a walk of the heap.
pub(crate) fn take<T>(
    thread: &JavaThread,
    with_synchronizers: bool,
    is_wanted: impl Fn(Obj) -> bool,
    read: impl Fn(Vec<Entry>) -> T,
) -> T {
    const OPERATION: &str = "PrintThreads";
    prepare_for_dumps();
    let read = |mut entries: Vec<Entry>| {
        entries.iter_mut().for_each(Entry::lease_classes);
        read(entries)
    };
    if !with_synchronizers {
        return thread.outside(|| {
            let stopped = WORLD.stop(OPERATION);
            read(copy_threads(&stopped, &is_wanted))
        });
    }
    heap::with_graph(thread, OPERATION, |stopped, graph| {
        let (mut entries, mut owned) =
            (copy_threads(stopped, &is_wanted), find_synchronizers(graph));
        for entry in &mut entries {
            entry.synchronizers = Some(owned.remove(&entry.id).unwrap_or_default());
        }
        read(entries)
    })
}

fn copy_threads(stopped: &Safepoint<State>, is_wanted: impl Fn(Obj) -> bool) -> Vec<Entry> {
    super::admit_unstarted();
    let lockers = LazyCell::new(|| {
        let mut lockers = HashMap::new();
        stopped.for_each_guest(|guest| {
            lockers.extend(guest.object().map(|it| (guest.locker.id(), it)))
        });
        lockers
    });
    let mut entries = Vec::new();
    stopped.for_each_guest(|guest| {
        let object = guest.object().filter(|&object| is_wanted(object));
        entries.extend(object.map(|it| Entry::of(guest, it, |id| lockers.get(&id).copied())));
    });
    entries
}

/// The cycles of threads that wait for each other, as indexes into `entries`, which are by id.
pub(crate) fn deadlocks(entries: &[Entry]) -> Vec<Vec<usize>> {
    let next = |index: usize| {
        entries
            .binary_search_by_key(&entries[index].blocked_by?, |entry| entry.id)
            .ok()
    };
    let (mut seen, mut cycles) = (vec![false; entries.len()], Vec::new());
    for first in 0..entries.len() {
        let mut path = Vec::new();
        for index in std::iter::successors(Some(first), |&index| next(index)) {
            if std::mem::replace(&mut seen[index], true) {
                cycles.extend(
                    path.iter()
                        .position(|&earlier| earlier == index)
                        .map(|start| path.split_off(start)),
                );
                break;
            }
            path.push(index);
        }
    }
    cycles
}

/// Loads what is needed while the world is stopped, when no class can be loaded.
pub(crate) fn prepare_for_dumps() {
    _ = (
        PARK_BLOCKER.field(),
        SYNCHRONIZER.get(),
        OWNER.field(),
        status::ID.field(),
    );
}

/// The thread that holds the lock for which the one with the id `waiter` waits.
pub(crate) fn blocker_of(stopped: &Safepoint<State>, waiter: i64) -> Option<pirn::ThreadId> {
    let entry = copy_threads(stopped, |object| status::id_of(object) == waiter).pop()?;
    let owner = status::guest_of(entry.blocked_by.and(entry.owner)?)?;
    Some(owner.thread()?.id())
}

/// The `java.util.concurrent` locks that each thread owns, by its id. Only the locks know that.
fn find_synchronizers(graph: &dyn Graph) -> HashMap<i64, Vec<Lock>> {
    let mut owned = HashMap::<_, Vec<_>>::new();
    heap::for_each_reachable(graph, |object| {
        if object.is_instance_of(SYNCHRONIZER.get())
            && let Some(owner) = OWNER.get_raw(object)
        {
            let locks = owned.entry(status::ID.get(owner)).or_default();
            locks.push(Lock::of(object));
        }
    });
    owned
}
