//! Virtual-thread events and HotSpot's extensions, on the real runtime.

use std::collections::HashMap;
use std::ptr::{self, null_mut};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::Mutex;
use pirn::{JoinHandle, Thread};
use pirn_jvmti::Event::{
    VirtualThreadEnd as End, VirtualThreadMount as Mount, VirtualThreadStart as Start,
    VirtualThreadUnmount as Unmount,
};
use pirn_jvmti::sys::*;
use pirn_jvmti::{Error, Event};

use crate::agent::{Agent, EVENTS, Posted, Ref};
use crate::live::{ALL, Live, eventually};
use crate::windows::check_every_window;

/// The events that an environment heard, by the thread that it heard them on.
#[derive(Clone, Default)]
struct Heard(Arc<Mutex<HashMap<Thread, Vec<Event>>>>);

impl Heard {
    /// `check` runs in each callback. If it panics, the process aborts.
    fn record(agent: Agent, events: &[Event], check: fn(&Posted)) -> Self {
        let heard = Self::default();
        let log = heard.clone();
        agent.listen(events, move |posted| {
            check(&posted);
            log.0
                .lock()
                .entry(pirn::current())
                .or_default()
                .push(posted.event);
        });
        heard
    }

    fn on(&self, thread: &Thread) -> Vec<Event> {
        self.0.lock().get(thread).cloned().unwrap_or_default()
    }

    fn until_end_of(&self, thread: &Thread) -> Vec<Event> {
        eventually(|| self.on(thread).last() == Some(&End));
        self.on(thread)
    }
}

fn same(posted: &Posted, left: Ref, right: Ref) -> bool {
    jni!(posted.jni, IsSameObject(left.c(), right.c()))
}

fn nap() {
    pirn::sleep(Duration::from_millis(1));
}

#[test]
fn events_come_in_order_on_the_mounted_thread() {
    let live = Live::new(2);
    let heard = Heard::record(live.agent, &EVENTS, |posted| {
        let current = Ref::new(get!(posted.agent, GetCurrentThread()).unwrap());
        assert!(same(posted, current, posted.thread));
    });
    let body = || {
        [pirn::yield_now, nap, pirn::yield_now]
            .into_iter()
            .for_each(|step| step())
    };
    let threads: Vec<JoinHandle<()>> = (0..50).map(|_| live.runtime.spawn(body)).collect();
    for thread in threads {
        let events = heard.until_end_of(thread.thread());
        let [Start, visits @ .., End] = &events[..] else {
            panic!("{events:?}")
        };
        assert!(
            visits.len() >= 4 && visits.chunks(2).all(|it| it == [Mount, Unmount]),
            "{events:?}"
        );
    }
}

/// What agents written for HotSpot expect inside these events.
#[test]
fn a_callback_can_inspect_its_thread_and_its_carrier() {
    let live = Live::new(2);
    let heard = Heard::record(live.agent, &EVENTS, |posted| {
        let Posted { agent, thread, .. } = *posted;
        let carrier_of = |thread| agent.extension("GetCarrierThread", thread);
        let mounted_on = |carrier| agent.extension("GetVirtualThread", carrier);
        let carrier = carrier_of(thread).unwrap();
        assert!(agent.name(carrier).unwrap().starts_with("carrier-"));
        assert!(same(posted, carrier_of(Ref::CURRENT).unwrap(), carrier));
        assert!(same(posted, mounted_on(carrier).unwrap(), thread));
        assert!(same(posted, mounted_on(Ref::CURRENT).unwrap(), thread));
        assert_eq!(
            [carrier_of(carrier), mounted_on(thread)],
            [Err(Error::INVALID_THREAD); 2]
        );

        check_every_window(agent, thread);
        call!(agent, SuspendThread(carrier.c())).unwrap();
        assert!(!check_every_window(agent, carrier).is_empty());
        call!(agent, ResumeThread(carrier.c())).unwrap();
    });
    let thread = live.runtime.spawn(nap);
    let events = heard.until_end_of(thread.thread());
    assert_eq!(events, [Start, Mount, Unmount, Mount, Unmount, End]);
}

#[test]
fn an_unmounted_thread_has_no_carrier() {
    let live = Live::new(1);
    let (agent, worker) = (live.agent, live.waiting("parked", pirn::park));
    let null = Ok(Ref::new(null_mut::<()>()));
    assert_eq!(agent.extension("GetCarrierThread", worker.handle), null);
    eventually(|| agent.extension("GetVirtualThread", live.carrier()) == null);

    let powerless = Agent::connect(live.agents.java_vm());
    let refused = powerless.extension("GetCarrierThread", worker.handle);
    assert_eq!(refused, Err(Error::MUST_POSSESS_CAPABILITY));
}

#[test]
fn suspending_ones_own_carrier_takes_effect_at_the_next_unmount() {
    let live = Live::new(1);
    let (agent, carrier) = (live.agent, live.carrier());
    let (progress, steps) = mpsc::channel();
    let thread = live.runtime.spawn(move || {
        call!(agent, SuspendThread(carrier.c())).unwrap();
        progress.send("returned").unwrap();
        nap();
        progress.send("mounted again").unwrap();
    });
    assert_eq!(steps.recv(), Ok("returned"));
    assert!(agent.is_suspended(carrier));
    assert!(steps.recv_timeout(Duration::from_millis(100)).is_err());
    call!(agent, ResumeThread(carrier.c())).unwrap();
    assert_eq!(steps.recv(), Ok("mounted again"));
    thread.join().unwrap();
}

#[test]
fn each_environment_hears_only_what_it_enabled() {
    let live = Live::new(1);
    let [chosen, other] = ["chosen", "other"].map(|name| live.waiting(name, pirn::park));
    let threads = [&chosen, &other].map(|worker| worker.thread.thread().clone());

    let picky = Heard::record(live.agent, &[], |_| {});
    live.agent.enable(Mount, chosen.handle, true).unwrap();
    let second = Agent::connect(live.agents.java_vm());
    second.add(ALL).unwrap();
    let ends = Heard::record(second, &[End], |_| {});

    drop((chosen, other));
    assert_eq!(
        threads.each_ref().map(|thread| ends.until_end_of(thread)),
        [[End], [End]]
    );
    assert_eq!(
        threads.each_ref().map(|thread| picky.on(thread)),
        [vec![Mount], vec![]]
    );
}

#[test]
fn a_callback_can_turn_its_event_off() {
    let live = Live::new(1);
    let heard = Heard::record(live.agent, &[Mount, End], |posted| {
        call!(posted.agent, SetExtensionEventCallback(48, None)).unwrap();
    });
    assert_eq!(
        heard.until_end_of(live.runtime.spawn(nap).thread()),
        [Mount, End]
    );
}

#[test]
fn shutting_down_waits_for_a_callback_and_then_sends_no_more() {
    static ENTERED: AtomicBool = AtomicBool::new(false);

    let Live {
        agent,
        agents,
        runtime,
    } = Live::new(1);
    let heard = Heard::record(agent, &EVENTS, |posted| {
        ENTERED.store(true, SeqCst);
        std::thread::sleep(Duration::from_millis(50));
        assert_eq!(get!(posted.agent, GetPhase()), Ok(JVMTI_PHASE_LIVE));
    });
    let thread = runtime.spawn(|| (0..100).for_each(|_| nap()));
    eventually(|| ENTERED.load(SeqCst));
    drop(agents);
    let (id, before) = (thread.thread().clone(), heard.on(thread.thread()));
    thread.join().unwrap();
    assert_eq!(before.first(), Some(&Start));
    assert_eq!(heard.on(&id), before);
}

#[test]
fn bad_requests_get_the_specified_codes() {
    let live = Live::new(1);
    let agent = Agent::connect(live.agents.java_vm());
    let (global, carrier) = (Ref::CURRENT, live.carrier());
    let cases = [
        (JVMTI_ENABLE, 0, global, Error::INVALID_EVENT_TYPE),
        (JVMTI_ENABLE, 89, global, Error::INVALID_EVENT_TYPE),
        (2, JVMTI_EVENT_VM_DEATH, global, Error::ILLEGAL_ARGUMENT),
        (
            JVMTI_ENABLE,
            JVMTI_EVENT_VM_DEATH,
            carrier,
            Error::ILLEGAL_ARGUMENT,
        ),
        (
            JVMTI_DISABLE,
            Start.number(),
            carrier,
            Error::ILLEGAL_ARGUMENT,
        ),
        (
            JVMTI_ENABLE,
            Start.number(),
            global,
            Error::MUST_POSSESS_CAPABILITY,
        ),
        (
            JVMTI_ENABLE,
            JVMTI_EVENT_BREAKPOINT,
            global,
            Error::MUST_POSSESS_CAPABILITY,
        ),
        (
            JVMTI_ENABLE,
            JVMTI_EVENT_CLASS_LOAD,
            global,
            Error::NOT_AVAILABLE,
        ),
        (
            JVMTI_ENABLE,
            Mount.number(),
            live.finished(),
            Error::THREAD_NOT_ALIVE,
        ),
        (
            JVMTI_ENABLE,
            Mount.number(),
            live.stale(),
            Error::INVALID_THREAD,
        ),
    ];
    for (mode, event, thread, error) in cases {
        let result = call!(agent, SetEventNotificationMode(mode, event, thread.c()));
        assert_eq!(result, Err(error), "mode {mode}, event {event}");
    }
    assert_eq!(
        call!(agent, SetEventCallbacks(ptr::null(), -1)),
        Err(Error::ILLEGAL_ARGUMENT)
    );
    assert_eq!(
        call!(agent, SetExtensionEventCallback(87, None)),
        Err(Error::ILLEGAL_ARGUMENT)
    );
}

#[test]
fn the_extension_events_have_hotspots_names_and_numbers() {
    let live = Live::new(1);
    let agent = live.agent;
    let events = agent.list(|count, list| call!(agent, GetExtensionEvents(count, list)));
    let listed = events
        .iter()
        .map(|info| (info.extension_event_index, agent.take_string(info.id)));
    let expected = [(48, "VirtualThreadMount"), (47, "VirtualThreadUnmount")];
    assert!(
        listed.eq(expected.map(|(index, name)| (index, format!("com.sun.hotspot.events.{name}"))))
    );
}
