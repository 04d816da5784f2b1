//! Frames of real stacks.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use pirn::inspect::Symbol;
use pirn_jvmti::Error;
use pirn_jvmti::sys::{JVMTI_JLOCATION_MACHINEPC, jvmtiFrameInfo};

use crate::agent::{Agent, Frame};
use crate::live::{Live, eventually};
use crate::windows::check_every_window;

#[inline(never)]
fn outer() {
    inner();
    black_box(1);
}

#[inline(never)]
fn inner() {
    pirn::park();
    black_box(2);
}

fn names(agent: Agent, frames: &[Frame]) -> Vec<String> {
    frames
        .iter()
        .map(|&(method, _)| agent.method_name(method).unwrap())
        .collect()
}

#[test]
fn a_parked_thread_shows_its_own_functions_in_every_window() {
    let live = Live::new(1);
    let (agent, worker) = (live.agent, live.waiting("parked", outer));
    let frames = check_every_window(agent, worker.handle);
    let names = names(agent, &frames);
    assert_eq!(names[..2], ["table::frames::inner", "table::frames::outer"]);
    assert!(names.last().unwrap().ends_with("thread_main"), "{names:?}");

    assert_eq!(
        get!(agent, GetJLocationFormat()),
        Ok(JVMTI_JLOCATION_MACHINEPC)
    );
    assert_eq!(
        Symbol::at(frames[0].1 as usize).name.as_ref(),
        Some(&names[0])
    );
    assert_eq!(agent.method_name(8), Err(Error::INVALID_METHODID));
}

#[test]
fn a_spinning_thread_and_its_carrier_agree_in_every_window() {
    static SPINNING: AtomicBool = AtomicBool::new(false);

    let live = Live::new(1);
    let (agent, worker) = (
        live.agent,
        live.worker("spinner", || SPINNING.store(true, SeqCst)),
    );
    eventually(|| SPINNING.load(SeqCst));
    let [spinner, carrier] = [worker.handle, live.carrier()].map(|thread| {
        call!(agent, SuspendThread(thread.c())).unwrap();
        let frames = check_every_window(agent, thread);
        call!(agent, ResumeThread(thread.c())).unwrap();
        names(agent, &frames)
    });
    assert!(
        spinner.last().unwrap().ends_with("thread_main"),
        "{spinner:?}"
    );
    assert!(!carrier.is_empty() && !carrier.iter().any(|name| name.ends_with("thread_main")));
}

/// While a prologue probes a large frame, the caller is found through a scratch register.
#[test]
fn a_thread_that_is_caught_growing_its_stack_has_a_whole_trace() {
    static ENTERED: AtomicBool = AtomicBool::new(false);

    #[inline(never)]
    fn large_frame() {
        let room = MaybeUninit::<[u8; 100_000]>::uninit();
        black_box(&room);
        ENTERED.store(true, SeqCst);
    }

    let live = Live::new(1);
    let (agent, worker) = (live.agent, live.worker("prober", large_frame));
    eventually(|| ENTERED.load(SeqCst));
    for _ in 0..100 {
        let names = names(agent, &agent.trace(worker.handle, 0, 100).unwrap());
        assert!(names.last().unwrap().ends_with("thread_main"), "{names:?}");
    }
}

#[test]
fn a_thread_that_inspects_itself_sees_no_shim_frame() {
    #[inline(never)]
    fn introspect(agent: Agent) -> Vec<usize> {
        let mut frames = [jvmtiFrameInfo::default(); 64];
        let (mut count, mut filled, mut method, mut location) = (0, 0, null_mut(), 0);
        call!(agent, GetFrameCount(null_mut(), &mut count)).unwrap();
        call!(
            agent,
            GetStackTrace(null_mut(), 0, 64, frames.as_mut_ptr(), &mut filled)
        )
        .unwrap();
        call!(
            agent,
            GetFrameLocation(null_mut(), 0, &mut method, &mut location)
        )
        .unwrap();
        assert_eq!(count, filled);
        vec![frames[0].method as usize, method as usize]
    }

    let live = Live::new(1);
    let agent = live.agent;
    for method in live.runtime.run(|| introspect(black_box(agent))) {
        assert!(agent.method_name(method).unwrap().ends_with("::introspect"));
    }
}

#[test]
fn a_thread_with_no_stack_is_refused() {
    let (live, other) = (Live::new(1), Live::new(1));
    let foreign = other.waiting("foreign", pirn::park);
    let cases = [
        (live.finished(), Error::THREAD_NOT_ALIVE),
        (live.stale(), Error::INVALID_THREAD),
        (live.handle(&pirn::current()), Error::INVALID_THREAD),
        (live.handle(foreign.thread.thread()), Error::INVALID_THREAD),
    ];
    for (thread, error) in cases {
        assert_eq!(get!(live.agent, GetFrameCount(thread.c())), Err(error));
        assert_eq!(live.agent.trace(thread, 0, 1), Err(error));
        assert_eq!(live.agent.location(thread, 0), Err(error));
    }
}

#[test]
fn null_results_are_refused() {
    let live = Live::new(1);
    let (agent, thread) = (live.agent, live.carrier().c());
    let results = [
        call!(agent, GetFrameCount(thread, null_mut())),
        call!(agent, GetStackTrace(thread, 0, 1, null_mut(), &mut 0)),
        call!(
            agent,
            GetStackTrace(thread, 0, 1, &mut jvmtiFrameInfo::default(), null_mut())
        ),
        call!(agent, GetFrameLocation(thread, 0, null_mut(), &mut 0)),
        call!(
            agent,
            GetFrameLocation(thread, 0, &mut null_mut(), null_mut())
        ),
    ];
    assert_eq!(results, [Err(Error::NULL_POINTER); 5]);
}
