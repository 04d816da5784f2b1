use std::sync::Arc;
use std::time::Duration;

use pirn::vm::{Interrupted, LockWord, Locker, Wakeup, patrol_monitors};

use crate::{Guarded, TIMEOUT, carriers, check, check_plain, expire, spawn_with, unexplored};

#[derive(Default)]
struct Object {
    word: LockWord,
    field: Guarded,
}

impl Object {
    fn enter(&self, me: &Locker) {
        if let Err(contention) = self.word.enter(me) {
            contention.wait(me);
        }
    }

    fn exit(&self, me: &Locker) {
        self.word.exit(me).expect("the monitor was not its owner's");
    }

    fn bump(&self, me: &Locker) {
        self.enter(me);
        self.field.bump();
        self.exit(me);
    }

    /// The caller owns the monitor, and exits it.
    fn wait_and_exit(&self, me: &Locker, timeout: Option<Duration>) -> Wakeup {
        let (wakeup, contention) = self.word.begin_wait(me).unwrap().wait(me, timeout);
        contention.wait(me);
        self.field.bump();
        self.exit(me);
        wakeup
    }

    fn assert_deflated_at(&self, bumps: usize) {
        let seen = (self.word.is_inflated(), self.word.owner(), self.field.get());
        assert_eq!(seen, (false, None, bumps));
    }
}

/// The lockers are made before the threads that use them, which spares loom those choices.
fn set_up<const LOCKERS: usize>() -> (Arc<Object>, [Arc<Locker>; LOCKERS]) {
    (Arc::default(), [(); LOCKERS].map(|()| Arc::default()))
}

fn bumper(object: &Arc<Object>, me: Arc<Locker>) -> loom::thread::JoinHandle<()> {
    spawn_with(object, move |object| object.bump(&me))
}

/// Returns once it is in the wait set.
fn waiter(
    object: &Arc<Object>,
    me: &Arc<Locker>,
    timeout: Option<Duration>,
) -> loom::thread::JoinHandle<Wakeup> {
    let me = Arc::clone(me);
    unexplored(|| {
        spawn_with(object, move |object| {
            object.enter(&me);
            object.wait_and_exit(&me, timeout)
        })
    })
}

#[test]
fn inflation_against_recursion_and_exit() {
    check_plain(|| {
        let (object, [me, other]) = set_up();
        let other = bumper(&object, other);
        object.enter(&me);
        object.bump(&me);
        object.exit(&me);
        other.join().unwrap();
        object.assert_deflated_at(2);
    });
}

#[test]
fn a_virtual_contender() {
    check(carriers(1), |runtime| {
        let (object, [me, other]) = set_up();
        let shared = object.clone();
        let other = runtime.spawn(move || shared.bump(&other));
        object.bump(&me);
        other.join().unwrap();
        object.assert_deflated_at(2);
    });
}

#[test]
fn two_contenders_against_each_other() {
    check_plain(|| {
        let (object, [me, first, second]) = set_up();
        object.enter(&me);
        let others = [first, second].map(|locker| bumper(&object, locker));
        object.exit(&me);
        others.into_iter().for_each(|other| other.join().unwrap());
        object.assert_deflated_at(2);
    });
}

/// The entry that the newcomer has read of may serve another word by the time that it is locked.
#[test]
fn entry_against_deflation() {
    check_plain(|| {
        let (object, [me, newcomer]) = set_up();
        let inflate = |object: &Object| {
            object.enter(&me);
            me.interrupt();
            let waiting = object.word.begin_wait(&me).unwrap();
            waiting.wait(&me, None).1.wait(&me);
        };
        unexplored(|| inflate(&object));
        let newcomer = bumper(&object, newcomer);
        object.field.bump();
        object.exit(&me);
        let next = Object::default();
        inflate(&next);
        next.exit(&me);
        newcomer.join().unwrap();
        object.assert_deflated_at(2);
        next.assert_deflated_at(0);
    });
}

/// In a model, one loss is enough for the monitor to be kept for the heir.
#[test]
fn an_heir_against_a_thread_that_enters_again() {
    check_plain(|| {
        let (object, [me, heir]) = set_up();
        object.enter(&me);
        let heir = unexplored(|| bumper(&object, heir));
        object.exit(&me);
        (0..2).for_each(|_| object.bump(&me));
        heir.join().unwrap();
        object.assert_deflated_at(3);
    });
}

#[test]
fn a_late_heir_is_passed_over() {
    check_plain(|| {
        let (object, [owner, late, prompt]) = set_up();
        object.enter(&owner);
        let contention = object.word.enter(&late).unwrap_err();
        let prompt = unexplored(|| bumper(&object, prompt));
        object.exit(&owner);
        (0..2).for_each(|_| patrol_monitors());
        contention.wait(&late);
        object.field.bump();
        object.exit(&late);
        prompt.join().unwrap();
        object.assert_deflated_at(2);
    });
}

#[test]
fn the_patrol_against_an_heir_that_is_on_its_way() {
    check_plain(|| {
        let (object, [me, first, second]) = set_up();
        object.enter(&me);
        let others = [first, second].map(|locker| unexplored(|| bumper(&object, locker)));
        object.exit(&me);
        (0..2).for_each(|_| patrol_monitors());
        others.into_iter().for_each(|other| other.join().unwrap());
        object.assert_deflated_at(2);
    });
}

#[test]
fn notify_against_wait() {
    check_plain(|| {
        let (object, [me, notifier]) = set_up();
        object.enter(&me);
        let notifier = spawn_with(&object, move |object| {
            object.enter(&notifier);
            object.word.notify(&notifier).unwrap();
            object.field.bump();
            object.exit(&notifier);
        });
        assert_eq!(object.wait_and_exit(&me, None), Wakeup::Notified);
        notifier.join().unwrap();
        object.assert_deflated_at(2);
    });
}

/// The notification goes to the first waiter unless that has given up, and otherwise to the second.
fn notify_against(timeout: Option<Duration>, give_up: fn(&Locker)) -> (Wakeup, Arc<Locker>) {
    let (object, [me, first, second]) = set_up();
    let hasty = waiter(&object, &first, timeout);
    // This one is on the calling thread, which spares loom a third.
    object.enter(&second);
    let waiting = object.word.begin_wait(&second).unwrap();
    object.enter(&me);
    give_up(&first);
    object.word.notify(&me).unwrap();
    let went_to_first = !second.is_notified();
    object.word.notify(&me).unwrap();
    object.exit(&me);
    let (wakeup, contention) = waiting.wait(&second, None);
    assert_eq!(wakeup, Wakeup::Notified);
    contention.wait(&second);
    object.exit(&second);
    let wakeup = hasty.join().unwrap();
    assert_eq!(
        wakeup == Wakeup::Notified,
        went_to_first,
        "a notification was lost"
    );
    (wakeup, first)
}

#[test]
fn notify_against_timeout() {
    check_plain(|| {
        let (wakeup, _) = notify_against(Some(TIMEOUT), |_| expire());
        assert_ne!(wakeup, Wakeup::Interrupted);
    });
}

#[test]
fn notify_against_interrupt() {
    check_plain(|| {
        let (wakeup, locker) = notify_against(None, Locker::interrupt);
        let is_kept = locker.sleep(Duration::ZERO).is_err();
        assert_eq!(is_kept, wakeup == Wakeup::Notified);
    });
}

#[test]
fn interrupt_against_wait() {
    check_plain(|| {
        let (object, [me]) = set_up();
        let interrupter = spawn_with(&me, Locker::interrupt);
        object.enter(&me);
        assert_eq!(object.wait_and_exit(&me, None), Wakeup::Interrupted);
        interrupter.join().unwrap();
        object.assert_deflated_at(1);
    });
}

#[test]
fn interrupt_against_sleep() {
    check_plain(|| {
        let (object, [me]) = set_up();
        let shared = object.clone();
        let interrupter = spawn_with(&me, move |me| {
            shared.field.bump();
            me.interrupt();
        });
        assert_eq!(me.sleep(Duration::MAX), Err(Interrupted));
        assert_eq!(object.field.get(), 1);
        interrupter.join().unwrap();
    });
}
