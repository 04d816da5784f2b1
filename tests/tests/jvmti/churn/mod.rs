//! A C agent suspends threads and carriers while they mount and unmount, in every mode.

mod agent;
mod chains;

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use pirn::inspect::{Inspector, NativeFrame, State, Visibility};
use pirn::{JoinHandle, Runtime, RuntimeBuilder, Stats, Thread};
use pirn_jvmti::RuntimeAgents;
use pirn_tests::AgentLibrary;

use crate::{exports, load};
use agent::{Churn, Report};
use chains::{Control, Function, LINKS, RUNGS, climber, parker, sleeper, spinner, yielder};

const SUSPENSIONS: i64 = 100_000;
const IN_TRANSITION: u64 = 1_000;

struct Worker {
    handle: JoinHandle<()>,
    /// Oldest first.
    chain: Vec<Function>,
    /// How many of the youngest frames come and go.
    varying: usize,
}

/// Two threads of each kind, each under a chain of its own.
fn start_workers(runtime: &Runtime, control: &'static Control) -> Vec<Worker> {
    let kinds: [(&str, Function, &[Function]); 5] = [
        ("yielder", yielder, &[]),
        ("parker", parker, &[]),
        ("sleeper", sleeper, &[]),
        ("spinner", spinner, &[]),
        ("climber", climber, &RUNGS),
    ];
    let start = |(index, &(name, function, rungs)): (usize, &(&str, Function, &[Function]))| {
        let links = LINKS.iter().cycle().skip(index).take(1 + index % 4);
        let chain: Vec<Function> = links.chain([&function]).chain(rungs).copied().collect();
        let first = chains::build(&chain, control);
        let builder = pirn::Builder::new().name(format!("{name}-{index}"));
        let handle = builder
            .spawn_on(&runtime.handle(), move || (first.function)(first))
            .unwrap();
        Worker {
            handle,
            chain,
            varying: rungs.len(),
        }
    };
    let workers: Vec<Worker> = kinds.iter().chain(&kinds).enumerate().map(start).collect();
    while control.arrived.load(SeqCst) < workers.len() {
        std::thread::sleep(Duration::from_millis(1));
    }
    workers
}

/// Wakes the parkers, and keeps threads starting and ending around the workers.
fn stir(parkers: &[Thread], control: &Control) {
    let mut stopping = false;
    while !stopping {
        stopping = !chains::goes_on(control);
        pirn::spawn(pirn::yield_now).join().unwrap();
        parkers.iter().for_each(Thread::unpark);
    }
}

fn name(frame: &NativeFrame) -> String {
    frame.symbol().name.unwrap_or_default()
}

/// The frames under a worker's chain: `thread_main`, and its call of the worker's closure.
fn entry_frames(inspector: &Inspector, worker: &Worker) -> Vec<usize> {
    let stack = inspector.stack(worker.handle.thread()).unwrap();
    let is_entry = |frame: &&NativeFrame| frame.function() != worker.chain[0] as usize;
    let frames: Vec<&NativeFrame> = stack.frames().iter().rev().take_while(is_entry).collect();
    let names: Vec<String> = frames.iter().copied().map(name).collect();
    assert!(names[0].ends_with("thread_main"), "{names:?}");
    assert!(
        names[1..].iter().all(|name| name.contains("closure")),
        "{names:?}"
    );
    frames
        .into_iter()
        .rev()
        .map(NativeFrame::function)
        .collect()
}

/// A carrier's visible frames while it carries a thread, and the transition function above them.
fn carrying_frames(inspector: &Inspector, carrier: &Thread) -> (Vec<usize>, usize) {
    loop {
        inspector.suspend(carrier).unwrap();
        let (state, stack) = (
            inspector.status(carrier).state,
            inspector.stack(carrier).unwrap(),
        );
        inspector.resume(carrier).unwrap();
        let hidden = stack
            .raw()
            .take_while(|&(_, visibility)| visibility == Visibility::Hidden);
        if let (State::Carrying, Some((transition, _))) = (state, hidden.last()) {
            let visible = stack.frames().iter().map(NativeFrame::function).collect();
            return (visible, transition.function());
        }
    }
}

/// Tells the agent what each thread's trace must be.
fn describe_targets(
    churn: &Churn,
    agents: &RuntimeAgents,
    inspector: &Inspector,
    workers: &[Worker],
) {
    let blocking: [fn(); 3] = [pirn::yield_now, pirn::park, pirn::poll];
    let mut transitions = BTreeSet::from(blocking.map(|function| function as usize));
    transitions.insert(pirn::sleep as fn(Duration) as usize);
    for worker in workers {
        let mut chain: Vec<usize> = worker.chain.iter().rev().map(|&it| it as usize).collect();
        chain.extend(entry_frames(inspector, worker));
        let thread = agents.global_ref(worker.handle.thread());
        churn.add_target(thread, false, &chain, chain.len() - worker.varying);
    }
    for carrier in inspector.carriers() {
        let (chain, transition) = carrying_frames(inspector, &carrier);
        transitions.insert(transition);
        churn.add_target(agents.global_ref(&carrier), true, &chain, chain.len());
    }
    transitions
        .into_iter()
        .for_each(|function| churn.add_transition(function));
}

fn total_mounts(stats: &Stats) -> u64 {
    stats.carriers.iter().map(|carrier| carrier.mounts).sum()
}

fn check(mode: &str, migrate: bool, compact: bool, adjust: fn(RuntimeBuilder) -> RuntimeBuilder) {
    // Each mode keeps three threads busy, so two at once would only take turns.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

    let Some(library) = AgentLibrary::compile_or_skip("churn", "") else {
        return;
    };
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the threads use no thread-local, and share no pointer into their stacks.
    let builder = unsafe {
        Runtime::builder()
            .carriers(2)
            .migrate(migrate)
            .compact_stacks(compact)
    };
    let runtime = adjust(builder).build().unwrap();
    let agents = RuntimeAgents::new(&runtime);
    load(&agents, &library, "").unwrap();
    agents.start();

    let control: &'static Control = Box::leak(Box::default());
    let workers = start_workers(&runtime, control);
    let threads = workers.iter().map(|worker| worker.handle.thread());
    let parkers: Vec<Thread> = threads
        .filter(|it| it.name().is_some_and(|it| it.starts_with("parker")))
        .cloned()
        .collect();
    let stirrer = runtime.spawn(move || stir(&parkers, control));
    let churn = Churn(exports(&library));
    describe_targets(&churn, &agents, &runtime.inspector(), &workers);

    let (began, before) = (Instant::now(), runtime.stats());
    let mut report = Report::default();
    let in_transition =
        || runtime.stats().suspensions_in_transition - before.suspensions_in_transition;
    // How many land in a transition is up to the OS's scheduler, so a busy machine may need more.
    while report.suspensions < SUSPENSIONS
        || in_transition() < IN_TRANSITION && report.suspensions < 10 * SUSPENSIONS
    {
        for with_events in [true, false] {
            agents.with_jni(|_| churn.run(SUSPENSIONS / 4, with_events, &mut report));
        }
    }
    let in_transition = in_transition();
    let mounts = total_mounts(&runtime.stats()) - total_mounts(&before);

    control.stop.store(true, SeqCst);
    stirrer.join().unwrap();
    workers
        .into_iter()
        .for_each(|worker| worker.handle.join().unwrap());

    let Report {
        suspensions,
        of_carriers,
        events,
        least_sweeps,
    } = report;
    pirn_tests::announce(&format!(
        "{mode}: {suspensions} suspensions agreed ({of_carriers} of carriers, {in_transition} \
         during a mount or unmount) over {mounts} mounts; {events} traces in events; every window \
         at least {least_sweeps} times; {:.1?}",
        began.elapsed()
    ));
    assert!(in_transition >= IN_TRANSITION);
    // The first sweep of a carrier's windows may start part of the way through.
    assert!(events > 0 && least_sweeps >= 2);
}

#[test]
fn default_mode() {
    check("default", false, false, |builder| builder);
}

#[test]
fn migrate() {
    check("migrate", true, false, |builder| builder);
}

#[test]
fn compact_stacks() {
    check("compact_stacks", false, true, |builder| builder);
}

#[test]
fn migrate_and_compact_stacks() {
    check("migrate + compact_stacks", true, true, |builder| builder);
}

#[test]
fn migrate_and_one_run_stack() {
    check("migrate + one run stack", true, true, |builder| {
        builder.run_stacks(1)
    });
}

#[test]
fn one_run_stack() {
    check("one run stack", false, true, |builder| {
        builder.run_stacks(1)
    });
}
