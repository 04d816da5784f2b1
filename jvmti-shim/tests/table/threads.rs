//! Thread lists, names, states and suspension, on the real runtime.

use std::ffi::{CStr, c_void};
use std::ptr;
use std::time::Duration;

use pirn_jvmti::Error;
use pirn_jvmti::sys::*;

use crate::agent::Ref;
use crate::live::{Live, eventually};

#[test]
fn all_threads_are_the_carriers() {
    let live = Live::new(2);
    let (agent, _worker) = (live.agent, live.waiting("virtual", pirn::park));
    let threads = agent.list(|count, list| call!(agent, GetAllThreads(count, list)));
    let names: Vec<String> = threads
        .iter()
        .map(|&it| agent.name(Ref::new(it)).unwrap())
        .collect();
    assert_eq!(names, ["carrier-0", "carrier-1"]);
}

#[test]
fn names_are_modified_utf8() {
    let live = Live::new(1);
    let worker = live.waiting("a\0é🧵", pirn::park);
    let info = get!(live.agent, GetThreadInfo(worker.handle.c())).unwrap();
    let name = unsafe { CStr::from_ptr(info.name) }.to_bytes();
    assert_eq!(name, b"a\xC0\x80\xC3\xA9\xED\xA0\xBE\xED\xB7\xB5");
    assert_eq!((info.priority, info.is_daemon), (5, 1));
    assert_eq!(live.agent.name(live.stale()), Err(Error::INVALID_THREAD));
}

#[test]
fn states_are_those_of_the_specification() {
    const LONG: Duration = Duration::from_secs(3600);
    const UNTIMED: i32 = JVMTI_JAVA_LANG_THREAD_STATE_WAITING;
    const TIMED: i32 = JVMTI_JAVA_LANG_THREAD_STATE_TIMED_WAITING;

    let live = Live::new(1);
    let (agent, carrier) = (live.agent, live.carrier());
    let cases: [(fn(), i32); 3] = [
        (pirn::park, UNTIMED | JVMTI_THREAD_STATE_PARKED),
        (
            || pirn::park_timeout(LONG),
            TIMED | JVMTI_THREAD_STATE_PARKED,
        ),
        (|| pirn::sleep(LONG), TIMED | JVMTI_THREAD_STATE_SLEEPING),
    ];
    for (step, expected) in cases {
        let worker = live.waiting("waiter", step);
        assert_eq!(agent.state(worker.handle), expected);
        call!(agent, SuspendThread(worker.handle.c())).unwrap();
        assert_eq!(
            agent.state(worker.handle),
            expected | JVMTI_THREAD_STATE_SUSPENDED
        );
        call!(agent, ResumeThread(worker.handle.c())).unwrap();
    }
    let running = live
        .runtime
        .run(|| [agent.state(Ref::CURRENT), agent.state(carrier)]);
    assert_eq!(running, [JVMTI_JAVA_LANG_THREAD_STATE_RUNNABLE, UNTIMED]);
    assert_eq!(agent.state(live.finished()), JVMTI_THREAD_STATE_TERMINATED);
}

#[test]
fn suspension_is_not_counted() {
    let live = Live::new(1);
    let (agent, worker) = (live.agent, live.worker("yielder", pirn::yield_now));
    let suspend = |thread: Ref| call!(agent, SuspendThread(thread.c()));
    let resume = |thread: Ref| call!(agent, ResumeThread(thread.c()));
    for thread in [worker.handle, live.carrier()] {
        assert_eq!(
            [suspend(thread), suspend(thread)],
            [Ok(()), Err(Error::THREAD_SUSPENDED)]
        );
        assert_eq!(
            [resume(thread), resume(thread)],
            [Ok(()), Err(Error::THREAD_NOT_SUSPENDED)]
        );
    }
    let (finished, stale) = (live.finished(), live.stale());
    assert_eq!(
        [suspend(finished), resume(finished)],
        [Err(Error::THREAD_NOT_ALIVE); 2]
    );
    assert_eq!(
        [suspend(stale), resume(Ref::CURRENT)],
        [Err(Error::INVALID_THREAD); 2]
    );
}

#[test]
fn a_thread_that_suspends_itself_returns_when_it_is_resumed() {
    let live = Live::new(1);
    let agent = live.agent;
    let thread = live
        .runtime
        .spawn(move || call!(agent, SuspendThread(ptr::null_mut())));
    let handle = live.handle(thread.thread());
    eventually(|| agent.is_suspended(handle));
    live.runtime.run(pirn::yield_now);
    assert!(!thread.is_finished());
    call!(agent, ResumeThread(handle.c())).unwrap();
    assert_eq!(thread.join().unwrap(), Ok(()));
}

#[test]
fn a_list_has_a_result_for_each_entry() {
    let live = Live::new(1);
    let (agent, worker) = (live.agent, live.worker("yielder", pirn::yield_now));
    let list = [
        live.finished(),
        Ref::CURRENT,
        worker.handle,
        live.stale(),
        worker.handle,
    ];
    let list = list.map(Ref::c::<c_void>);
    let mut results = [Error::INTERNAL; 5];
    let expected = |repeated| {
        [
            Error::THREAD_NOT_ALIVE,
            Error::INVALID_THREAD,
            Error::NONE,
            Error::INVALID_THREAD,
            repeated,
        ]
    };

    call!(
        agent,
        SuspendThreadList(5, list.as_ptr(), results.as_mut_ptr())
    )
    .unwrap();
    assert_eq!(results, expected(Error::THREAD_SUSPENDED));
    call!(
        agent,
        ResumeThreadList(5, list.as_ptr(), results.as_mut_ptr())
    )
    .unwrap();
    assert_eq!(results, expected(Error::THREAD_NOT_SUSPENDED));

    let (list, results) = (list.as_ptr(), results.as_mut_ptr());
    assert_eq!(
        call!(agent, SuspendThreadList(-1, list, results)),
        Err(Error::ILLEGAL_ARGUMENT)
    );
    assert_eq!(
        call!(agent, SuspendThreadList(0, ptr::null(), results)),
        Err(Error::NULL_POINTER)
    );
    assert_eq!(
        call!(agent, ResumeThreadList(1, list, ptr::null_mut())),
        Err(Error::NULL_POINTER)
    );
}

#[test]
fn all_virtual_threads_but_the_exceptions() {
    let live = Live::new(2);
    let (agent, carrier) = (live.agent, live.carrier());
    let workers = ["a", "b", "c"].map(|name| live.worker(name, pirn::yield_now));
    let [a, b, c] = workers.each_ref().map(|worker| worker.handle);
    let suspended = || [a, b, c, carrier].map(|thread| agent.is_suspended(thread));

    call!(agent, SuspendAllVirtualThreads(1, &a.c())).unwrap();
    assert_eq!(suspended(), [false, true, true, false]);
    call!(agent, ResumeAllVirtualThreads(1, &b.c())).unwrap();
    assert_eq!(suspended(), [false, true, false, false]);
    call!(agent, ResumeAllVirtualThreads(0, ptr::null())).unwrap();

    assert_eq!(
        call!(agent, SuspendAllVirtualThreads(1, &carrier.c())),
        Err(Error::INVALID_THREAD)
    );
    assert_eq!(
        call!(agent, SuspendAllVirtualThreads(1, ptr::null())),
        Err(Error::NULL_POINTER)
    );
    assert_eq!(suspended(), [false; 4]);
}
