//! What a dump says of a VM's monitors.

use std::sync::Arc;

use pirn::inspect::{Blocker, WaitReason};
use pirn::vm::{LockWord, Locker};

use crate::*;

fn enter(word: &LockWord, me: &Locker) {
    if let Err(contention) = word.enter(me) {
        contention.wait(me);
    }
}

fn wait(word: &LockWord, me: &Locker) {
    word.begin_wait(me).unwrap().wait(me, None).1.wait(me);
}

#[test]
fn a_contender_names_the_owner_and_a_waiter_does_not() {
    in_each_mode(2, |runtime| {
        let word = Arc::new(LockWord::new());
        let start = |name: &str, before: usize, body: fn(&LockWord, &Locker)| {
            let word = word.clone();
            let thread = start(runtime, name, move || {
                let me = Locker::new();
                enter(&word, &me);
                body(&word, &me);
                word.exit(&me).unwrap();
            });
            (thread, dump_at_rest(runtime, before + 1))
        };
        start("waiter", 0, wait);
        let (owner, _) = start("owner", 1, |word, me| {
            park_until_cancelled();
            word.notify(me).unwrap();
        });
        let (_, dump) = start("contender", 2, |_, _| {});
        let Some(Blocker::Object { address }) = named(&dump, "waiter").blocker else {
            panic!("{dump}");
        };
        let owner = Some(owner.thread().id());
        let lock = Blocker::Lock { address, owner };
        assert_eq!(named(&dump, "contender").blocker, Some(lock));
        let text = dump.to_string();
        for words in ["(MonitorWait)", "(MonitorEnter)", "held by 'owner'"] {
            assert!(text.contains(words), "{text}");
        }
        assert_eq!(dump.deadlocks(), []);
    });
}

/// The waiter keeps an outer monitor, which its notifier then wants. Nothing can end that.
#[test]
fn a_cycle_through_a_notified_waiter_is_a_deadlock() {
    let runtime = runtime(2);
    let words = Arc::new([LockWord::new(), LockWord::new()]);
    let shared = words.clone();
    start(&runtime, "waiter", move || {
        let (me, [outer, inner]) = (Locker::new(), &*shared);
        enter(outer, &me);
        enter(inner, &me);
        wait(inner, &me);
    });
    dump_at_rest(&runtime, 1);
    start(&runtime, "notifier", move || {
        let (me, [outer, inner]) = (Locker::new(), &*words);
        enter(inner, &me);
        inner.notify(&me).unwrap();
        enter(outer, &me);
    });
    let dump = dump_when(&runtime, |dump| dump.deadlocks().len() == 1);
    assert_eq!(dump.deadlocks()[0].members.len(), 2);
    let (reason, timed) = (WaitReason::MonitorWait, false);
    let state = named(&dump, "waiter").status.state;
    assert_eq!(state, State::Waiting { reason, timed });
    runtime.shutdown(Duration::ZERO).unwrap_err();
}
