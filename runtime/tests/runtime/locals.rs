use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tracing::{info, info_span};

use crate::{Flag, MODES, OnDrop, in_each_mode};

type Action = OnDrop<Box<dyn FnMut()>>;

pirn::thread_local! {
    static NUMBER: Rc<Cell<u64>> = Rc::new(Cell::new(0));
    static ON_EXIT: RefCell<Vec<Action>> = RefCell::default();
}

#[test]
fn each_thread_keeps_its_own_value_across_unmounts() {
    in_each_mode(3, |runtime, _| {
        let start = |n: u64| {
            runtime.spawn(move || {
                NUMBER.with(|number| {
                    assert_eq!(number.replace(n), 0);
                    (0..20).for_each(|_| pirn::yield_now());
                });
                NUMBER.with(|number| number.get())
            })
        };
        let threads: Vec<_> = (1..=100).map(start).collect();
        assert!(
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .eq(1..=100)
        );
    });
}

#[test]
fn destructors_run_before_the_join_and_may_park_and_use_locals() {
    fn body(flag: &Flag) -> impl FnOnce() + Send + use<> {
        let flag = flag.clone();
        let on_exit =
            |action: Box<dyn FnMut()>| ON_EXIT.with(|list| list.borrow_mut().push(OnDrop(action)));
        move || {
            on_exit(Box::new(move || {
                pirn::sleep(Duration::from_micros(100));
                let flag = flag.clone();
                on_exit(Box::new(move || flag.raise()));
            }));
        }
    }
    in_each_mode(2, |runtime, _| {
        let flag = Flag::default();
        runtime.spawn(body(&flag)).join().unwrap();
        assert!(flag.is_raised());
    });
    let flag = Flag::default();
    std::thread::spawn(body(&flag)).join().unwrap();
    assert!(flag.is_raised());
}

#[test]
fn an_os_thread_can_still_wait_in_its_last_destructors() {
    thread_local!(static LATE: RefCell<Option<Action>> = RefCell::default());
    let flag = Arc::new(Flag::default());
    let raised = flag.clone();
    let late = move || {
        let raised = raised.clone();
        pirn::spawn(move || (pirn::sleep(Duration::from_millis(1)), raised.raise()))
            .join()
            .unwrap();
    };
    // Destructors run in one order or the other, and this is registered on both sides of pirn's.
    for first in [true, false] {
        let late = late.clone();
        let body = move || {
            _ = (!first).then(pirn::current);
            LATE.set(Some(OnDrop(Box::new(late))));
            pirn::current();
        };
        std::thread::spawn(body).join().unwrap();
    }
    assert!(flag.is_raised() && Arc::strong_count(&flag) == 2);
}

#[test]
fn each_event_carries_only_its_own_threads_spans() {
    let said = pirn_test_support::in_child_process(&[], || {
        tracing_subscriber::fmt()
            .without_time()
            .with_target(false)
            .with_writer(std::io::stderr)
            .init();
        for (mode, carriers) in MODES.into_iter().zip([1, 2].into_iter().cycle()) {
            let runtime = mode.runtime(carriers);
            let start = |n: u32| {
                runtime.spawn(move || {
                    let _outer = info_span!("outer", n).entered();
                    for _ in 0..5 {
                        info_span!("inner", n).in_scope(|| (pirn::yield_now(), info!("both {n}")));
                        pirn::sleep(Duration::from_micros(50));
                        info!("one {n}");
                    }
                })
            };
            let threads: Vec<_> = (0..4).map(start).collect();
            threads
                .into_iter()
                .for_each(|thread| thread.join().unwrap());
            runtime.run(|| info!("none"));
        }
    });
    let said = said.assert_success().stderr;
    let events: Vec<_> = said
        .lines()
        .filter_map(|line| line.strip_prefix(" INFO "))
        .collect();
    assert_eq!(events.len(), MODES.len() * 41, "{said}");
    for event in events {
        let n = event.chars().last().unwrap();
        let right = [
            "none".to_owned(),
            format!("outer{{n={n}}}: one {n}"),
            format!("outer{{n={n}}}:inner{{n={n}}}: both {n}"),
        ];
        assert!(right.contains(&event.to_owned()), "{event}");
    }
}
