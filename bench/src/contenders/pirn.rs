//! pirn, in each of its modes.

use anyhow::Result;
use pirn::Runtime;

use super::Contender::{PirnAgent, PirnBoth, PirnCompact, PirnMigrate};
use super::agent::Agent;
use super::stackful::{self, Threads};
use super::{Rounds, Setup};
use crate::wait::Stamp;
use crate::workload::Workload;

pub(super) fn start<S: Stamp>(setup: Setup) -> Result<Rounds> {
    let migrate = matches!(setup.contender, PirnMigrate | PirnBoth);
    let compact = matches!(setup.contender, PirnCompact | PirnBoth);
    let builder = Runtime::builder().carriers(setup.carriers);
    // SAFETY: the workloads keep both contracts, as the top of `stackful` says.
    let runtime = unsafe { builder.migrate(migrate).compact_stacks(compact) }.build()?;

    let needs_agent = setup.contender == PirnAgent || setup.workload == Workload::Frames;
    let agent = needs_agent.then(|| Agent::load(&runtime)).transpose()?;

    Ok(Box::new(move |job| {
        if let (Some(agent), Workload::Frames) = (&agent, setup.workload) {
            return agent.frames(&runtime, job);
        }
        let before = runtime.stats().carriers;
        let mut round = runtime.run(|| stackful::round::<Pirn, S>(setup, job))?;
        let carriers = runtime.stats().carriers.into_iter().zip(before);
        round.mounts = carriers.map(|(now, was)| now.mounts - was.mounts).collect();
        Ok(round)
    }))
}

struct Pirn;

impl Threads for Pirn {
    type Thread = pirn::Thread;
    type JoinHandle<T> = pirn::JoinHandle<T>;

    fn spawn<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> Self::JoinHandle<T> {
        pirn::spawn(body)
    }

    fn join<T: Send + 'static>(handle: Self::JoinHandle<T>) -> T {
        handle.join().expect("the thread failed")
    }

    fn thread<T>(handle: &Self::JoinHandle<T>) -> &Self::Thread {
        handle.thread()
    }

    fn current() -> Self::Thread {
        pirn::current()
    }

    fn yield_now() {
        pirn::yield_now();
    }

    fn park() {
        pirn::park();
    }

    fn unpark(thread: &Self::Thread) {
        thread.unpark();
    }
}
