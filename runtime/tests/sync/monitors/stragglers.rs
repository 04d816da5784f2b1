//! Threads that cannot run when their turn comes, and calls that must not stop one.

use std::sync::mpsc;

use pirn::vm::{LockWord, Locker};
use pirn_test_support::runtime::{DEFAULT, Flag, eventually, in_each_mode};

use super::Object;
use crate::{Threads, everywhere, join_all};

fn virtual_threads(runtime: &pirn::Runtime) -> Threads<'_> {
    Threads {
        runtime,
        is_virtual: [true].iter().cycle().into(),
    }
}

#[test]
fn suspended_contenders_are_passed_over_and_have_their_turn_later() {
    const SUSPENDED: usize = 20;
    in_each_mode(2, |runtime, _| {
        let (threads, inspector) = (virtual_threads(runtime), runtime.inspector());
        let (object, me) = (Object::new(), Locker::new());
        object.enter(&me);
        let suspended = [(); SUSPENDED].map(|()| threads.contend(&object));
        let last = threads.contend(&object);
        for task in &suspended {
            inspector.suspend(&task.thread).unwrap();
        }
        object.exit(&me);
        assert_eq!(last.join(), 0);
        assert_eq!(object.with(LockWord::contenders).len(), SUSPENDED);
        // These come back to a monitor that is held, and the rest to one that is free.
        object.synchronized(&me, || {
            for task in &suspended[..SUSPENDED / 2] {
                inspector.resume(&task.thread).unwrap();
                eventually(|| crate::is_waiting(runtime, &task.thread));
            }
        });
        eventually(|| object.get() == 1 + SUSPENDED / 2);
        inspector.resume_all(&[]);
        join_all(suspended);
        object.assert_deflated();
    });
}

#[test]
fn a_suspended_waiter_that_is_notified_holds_up_nobody() {
    in_each_mode(2, |runtime, _| {
        let (threads, inspector) = (virtual_threads(runtime), runtime.inspector());
        let (object, me) = (Object::new(), Locker::new());
        let [first, second] = [(); 2].map(|()| threads.wait_on(&object, None));
        inspector.suspend(&first.task.thread).unwrap();
        object.synchronized(&me, || object.notify_all(&me));
        assert_eq!(second.task.join().1, 0);
        inspector.resume(&first.task.thread).unwrap();
        assert_eq!(first.task.join(), (pirn::vm::Wakeup::Notified, 1));
        object.assert_deflated();
    });
}

#[test]
fn a_contender_behind_a_stuck_carrier_holds_up_nobody() {
    let (stuck, healthy) = (DEFAULT.runtime(1), DEFAULT.runtime(1));
    let (object, me) = (Object::new(), Locker::new());
    object.enter(&me);
    let [first, second] = [&stuck, &healthy].map(|it| virtual_threads(it).contend(&object));
    let (started, (release, released)) = (Flag::default(), mpsc::channel());
    let announce = started.clone();
    let hog = stuck.spawn(move || {
        announce.raise();
        released.recv().unwrap()
    });
    started.spin_until_raised();
    object.exit(&me);
    assert_eq!(second.join(), 0);
    release.send(()).unwrap();
    hog.join().unwrap();
    assert_eq!(first.join(), 1);
    object.assert_deflated();
}

/// As one does that is in a debugger's callback. That wait takes the wake which was meant for the
/// second half.
#[test]
fn a_contender_that_waits_between_the_halves_holds_up_nobody() {
    everywhere(|threads| {
        let (object, me) = (Object::new(), Locker::new());
        object.enter(&me);
        let dawdler = threads.share(&object, |object| {
            let me = Locker::new();
            let contention = object.with(|word| word.enter(&me)).unwrap_err();
            eventually(|| object.get() == 1);
            contention.wait(&me);
            object.exit(&me);
        });
        eventually(|| object.with(LockWord::contenders).len() == 1);
        let prompt = threads.contend(&object);
        object.exit(&me);
        assert_eq!(prompt.join(), 0);
        dawdler.join();
        object.assert_deflated();
    });
}

#[test]
fn a_suspension_stops_a_thread_only_in_the_halves_that_park() {
    in_each_mode(2, |runtime, _| {
        let (threads, inspector) = (virtual_threads(runtime), runtime.inspector());
        let (object, held, me) = (Object::new(), Object::new(), Locker::new());
        held.enter(&me);
        let waiter = threads.wait_on(&object, None);
        let [running, suspended, done] = [(); 3].map(|()| Flag::default());
        let flags = [&running, &suspended, &done].map(Flag::clone);
        let (wanted, other) = (held.clone(), waiter.locker.clone());
        let task = threads.share(&object, move |object| {
            let (me, [running, suspended, done]) = (Locker::new(), flags);
            running.raise();
            suspended.spin_until_raised();
            object.synchronized(&me, || object.notify_all(&me));
            other.interrupt();
            pirn::vm::unpark(&pirn::current());
            let own = LockWord::new();
            own.enter(&me).unwrap();
            let waiting = own.begin_wait(&me).unwrap();
            let contention = wanted.with(|word| word.enter(&me)).unwrap_err();
            done.raise();
            contention.wait(&me);
            wanted.exit(&me);
            me.interrupt();
            waiting.wait(&me, None).1.wait(&me);
            own.exit(&me).unwrap();
        });
        running.spin_until_raised();
        inspector.suspend(&task.thread).unwrap();
        suspended.raise();
        done.spin_until_raised();
        held.exit(&me);
        eventually(|| inspector.carrier_of(&task.thread).is_none());
        assert_eq!(held.with(LockWord::owner), None);
        inspector.resume(&task.thread).unwrap();
        task.join();
        waiter.task.join();
    });
}
