//! pirn, in each of its modes.

use std::io;
use std::mem;
use std::net::SocketAddr;
use std::ops::DerefMut;
use std::time::Duration;

use anyhow::Result;
use pirn::Runtime;
use pirn::net::{TcpListener, TcpStream};
use pirn::recorder::{Options, Recording};
use pirn::sync::Mutex;

use super::Contender::{PirnAgent, PirnBoth, PirnCompact, PirnMigrate, PirnRecorded};
use super::agent::Agent;
use super::stackful::{self, Primitives, Sockets, Threads};
use super::{Rounds, Setup, dump, monitors};
use crate::protocol::LOOPBACK;
use crate::round::Round;
use crate::wait::Stamp;
use crate::workload::{Job, Workload};

pub(super) fn start<S: Stamp>(setup: Setup) -> Result<Rounds> {
    let migrate = matches!(setup.contender, PirnMigrate | PirnBoth);
    let compact = matches!(setup.contender, PirnCompact | PirnBoth);
    let builder = Runtime::builder().carriers(setup.carriers);
    // SAFETY: the workloads keep both contracts, as the top of `stackful` says.
    let runtime = unsafe { builder.migrate(migrate).compact_stacks(compact) }.build()?;

    let needs_agent = setup.contender == PirnAgent || setup.workload == Workload::Frames;
    let agent = needs_agent.then(|| Agent::load(&runtime)).transpose()?;

    let mut bystanders = monitors::Bystanders::default();
    let is_recorded = setup.contender == PirnRecorded;
    let recording = is_recorded.then(|| Recording::start(Options::new()));
    let recording = recording.transpose()?;

    let mut counted = runtime.stats().carriers;
    Ok(Box::new(move |job| {
        let has_stopped = recording.as_ref().is_some_and(|it| !it.is_running());
        anyhow::ensure!(!has_stopped, "the recording has stopped");
        if let (Some(agent), Workload::Frames) = (&agent, setup.workload) {
            return agent.frames(&runtime, job);
        }
        if setup.workload == Workload::Dump {
            return Ok(dump::round(&runtime, job));
        }
        let mut round = match job {
            Job::COUNT_MOUNTS => Round::default(),
            _ if setup.workload == Workload::Monitor => runtime.run(|| monitors::uncontended(job)),
            _ if setup.workload == Workload::Revocation => {
                bystanders.grow_to(&runtime, job.size);
                runtime.run(|| monitors::revocations(job))
            }
            _ => runtime.run(|| stackful::round::<Pirn, S>(setup, job))?,
        };
        let before = mem::replace(&mut counted, runtime.stats().carriers);
        let carriers = counted.iter().zip(before);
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

impl Primitives for Pirn {
    type Mutex = Mutex<u64>;

    fn lock(mutex: &Self::Mutex) -> impl DerefMut<Target = u64> {
        mutex.lock()
    }

    fn channel<T: Send + 'static>(
        capacity: usize,
        timeout: Option<Duration>,
    ) -> (
        impl Fn(T) + Clone + Send + 'static,
        impl Fn() -> T + Send + 'static,
    ) {
        let (sender, receiver) = pirn::channel::bounded(capacity);
        let receive = move || match timeout {
            Some(timeout) => receiver.recv_timeout(timeout).expect("no answer came"),
            None => receiver.recv().expect("the senders left"),
        };
        (
            move |value| sender.send(value).expect("the receiver left"),
            receive,
        )
    }
}

impl Sockets for Pirn {
    type Stream = TcpStream;

    fn listen() -> io::Result<(
        SocketAddr,
        impl Fn() -> io::Result<TcpStream> + Send + 'static,
    )> {
        let listener = TcpListener::bind(LOOPBACK)?;
        Ok((listener.local_addr()?, move || {
            let (stream, _) = listener.accept()?;
            stream.set_nodelay(true).map(|()| stream)
        }))
    }

    fn sleep(duration: Duration) {
        pirn::sleep(duration);
    }
}
