//! What a dump says of each thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pirn::inspect::{Blocker, InspectError, State, WaitReason};
use pirn::sync::Mutex;

use crate::*;

#[test]
fn each_thread_has_its_state_blocker_and_stack() {
    in_each_mode(2, |runtime| {
        let lock = Arc::new(Mutex::new(()));
        let held = Arc::clone(&lock);
        let owner = start(runtime, "owner", move || {
            let _guard = held.lock();
            park_until_cancelled();
        });
        let owner_id = owner.thread().id();
        dump_at_rest(runtime, 1);
        start(runtime, "locker", move || drop(lock.lock()));
        start(runtime, "joiner", move || owner.join().unwrap());
        start(runtime, "sleeper", || _ = pirn::sleep_cancellable(PATIENCE));

        let dump = dump_at_rest(runtime, 4);
        for (name, reason, timed) in [
            ("owner", WaitReason::Park, false),
            ("locker", WaitReason::Mutex, false),
            ("joiner", WaitReason::Join, false),
            ("sleeper", WaitReason::Sleep, true),
        ] {
            let entry = named(&dump, name);
            assert_eq!(entry.status.state, State::Waiting { reason, timed });
            let site = dump.stack(entry).unwrap().site().unwrap();
            assert!(
                site.file.as_ref().unwrap().contains("tests/dump/"),
                "{site}"
            );
        }
        let blocker = |name| named(&dump, name).blocker.clone();
        assert_eq!(blocker("owner"), None);
        assert_eq!(blocker("joiner"), Some(Blocker::Threads(vec![owner_id])));
        assert!(matches!(
            blocker("locker"),
            Some(Blocker::Lock { owner, .. }) if owner == Some(owner_id)
        ));
        assert!(dump.threads().is_sorted_by_key(|entry| entry.thread.id()));
        assert_eq!(dump.runtimes()[0].stats.threads, 4);
        assert_eq!(dump.deadlocks(), []);
    });
}

#[test]
fn equal_stacks_are_grouped_and_running_threads_come_first() {
    in_each_mode(2, |runtime| {
        for (depth, threads) in [(1, 3), (2, 200), (3, 20)] {
            for _ in 0..threads {
                runtime.spawn(move || park_at_depth(depth));
            }
        }
        dump_at_rest(runtime, 223);
        let _spinner = Spinner::start(runtime);
        let dump = runtime.dump();
        let sizes: Vec<_> = dump.groups().iter().map(|it| it.members.len()).collect();
        assert_eq!(sizes, [1, 200, 20, 3], "{dump}");
    });
}

#[test]
fn a_running_thread_and_its_carrier_name_each_other() {
    in_each_mode(2, |runtime| {
        let spinner = Spinner::start(runtime);
        let dump = runtime.dump();
        let entry = named(&dump, "spinner");
        assert_eq!(entry.status.state, State::Running);
        let carrier = &dump.runtimes()[0].carriers[entry.carrier.unwrap()];
        assert_eq!(carrier.status.state, State::Carrying);
        assert_eq!(carrier.mounted.as_ref(), Some(&spinner.thread));
        let line = format!("carrier {}: carrying {};", carrier.index, spinner.thread);
        assert!(dump.to_string().contains(&line), "{dump}");
    });
}

#[test]
fn a_waiting_thread_has_a_carrier_only_if_it_is_bound() {
    for (migrate, carrier) in [(false, Some(0)), (true, None)] {
        // SAFETY: the thread holds no thread-local.
        let builder = unsafe { Runtime::builder().migrate(migrate) };
        let runtime = builder.carriers(1).build().unwrap();
        runtime.spawn(park_until_cancelled);
        assert_eq!(dump_at_rest(&runtime, 1).threads()[0].carrier, carrier);
    }
}

#[test]
fn a_suspended_thread_stays_suspended() {
    let runtime = runtime(1);
    let worker = runtime.spawn(park_until_cancelled);
    dump_at_rest(&runtime, 1);
    runtime.inspector().suspend(worker.thread()).unwrap();
    let text = runtime.dump().to_string();
    assert!(
        text.contains("1 thread suspended, waiting (Park)"),
        "{text}"
    );
    runtime.inspector().resume(worker.thread()).unwrap();
}

#[test]
fn a_virtual_thread_dumps_its_own_runtime_and_itself() {
    #[inline(never)]
    fn take_dump() -> Box<Dump> {
        Box::new(pirn::dump())
    }
    let other = runtime(1);
    other.spawn(park_until_cancelled);
    in_each_mode(1, |runtime| {
        let dumper = runtime.spawn(take_dump);
        let thread = dumper.thread().clone();
        let dump = dumper.join().unwrap();
        assert_eq!((dump.runtimes().len(), dump.threads().len()), (1, 1));
        assert!(is_in(&dump, &thread, "take_dump"), "{dump}");
    });
}

#[test]
fn an_unreadable_thread_is_listed_with_the_others() {
    let runtime = runtime(1);
    let parked = runtime.spawn(park_until_cancelled);
    dump_at_rest(&runtime, 1);
    let stop = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&stop);
    let stray = start(&runtime, "stray", move || {
        let foreign = corosensei::stack::DefaultStack::default();
        corosensei::on_stack(foreign, || while !flag.load(Ordering::Relaxed) {});
    });
    let dump = dump_when(&runtime, |dump| dump.stack(named(dump, "stray")).is_err());
    stop.store(true, Ordering::Relaxed);
    stray.join().unwrap();

    let error = InspectError::Unreadable;
    assert_eq!(dump.stack(named(&dump, "stray")).err(), Some(error));
    assert!(is_in(&dump, parked.thread(), "park_until_cancelled"));
    assert!(dump.to_string().contains(&error.to_string()));
    assert!(dump.to_json().contains(&error.to_string()));
}
