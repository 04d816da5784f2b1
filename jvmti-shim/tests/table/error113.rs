//! JDWP's Frames exchange, with each walk, over real stacks.

use std::ptr::null_mut;
use std::sync::Once;

use pirn_jvmti::error113::{JdwpError, Walk, jdwp_frames};
use pirn_jvmti::{Error, Event};

use crate::agent::{Frame, Ref};
use crate::live::{Live, eventually};
use crate::windows::check_every_window;

fn frames(live: &Live, thread: Ref) -> Result<Vec<Frame>, JdwpError> {
    let frames = unsafe { jdwp_frames(live.agent.env(), thread.c()) }?;
    Ok(frames
        .iter()
        .map(|frame| (frame.method as usize, frame.location))
        .collect())
}

/// `thread` is suspended, with transition frames on top of its stack.
fn only_the_faulty_walk_fails(live: &Live, thread: Ref) {
    let truth = check_every_window(live.agent, thread);
    assert!(!truth.is_empty());
    assert_eq!(frames(live, thread).as_ref(), Ok(&truth));

    live.agents.use_two_pass_walk(Some(Walk::Faulty));
    assert_eq!(frames(live, thread).map_err(JdwpError::code), Err(113));
    assert_eq!(
        live.agent.trace(thread, 0, 200).as_ref(),
        Ok(&truth),
        "a roomy buffer masks it"
    );

    live.agents.use_two_pass_walk(Some(Walk::Fixed));
    assert_eq!(frames(live, thread).as_ref(), Ok(&truth));
    assert_eq!(check_every_window(live.agent, thread), truth);

    live.agents.use_two_pass_walk(None);
    assert_eq!(frames(live, thread), Ok(truth));
    call!(live.agent, ResumeThread(thread.c())).unwrap();
}

/// Stops a thread in `event` as a debugger does, once the thread has frames of its own.
fn stopped_in(event: Event) {
    let live = Live::new(1);
    let worker = live.waiting("debuggee", pirn::park);
    let once = Once::new();
    live.agent.listen(&[event], move |posted| {
        once.call_once(|| call!(posted.agent, SuspendThread(null_mut())).unwrap());
    });
    worker.thread.thread().unpark();
    eventually(|| live.agent.is_suspended(worker.handle));
    only_the_faulty_walk_fails(&live, worker.handle);
}

#[test]
fn a_virtual_thread_stopped_in_its_mount_event() {
    stopped_in(Event::VirtualThreadMount);
}

#[test]
fn a_virtual_thread_stopped_in_its_unmount_event() {
    stopped_in(Event::VirtualThreadUnmount);
}

#[test]
fn a_carrier_with_a_mounted_thread() {
    let live = Live::new(1);
    let (worker, carrier) = (live.worker("spinner", std::hint::spin_loop), live.carrier());
    eventually(|| {
        live.runtime
            .inspector()
            .carrier_of(worker.thread.thread())
            .is_some()
    });
    assert_eq!(
        frames(&live, carrier),
        Err(JdwpError::Jvmti(Error::THREAD_NOT_SUSPENDED))
    );
    call!(live.agent, SuspendThread(carrier.c())).unwrap();
    only_the_faulty_walk_fails(&live, carrier);
}
