//! A thread's life, and all that it does outside the world.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use pirn::sync::Semaphore;
use pirn::{Builder, Cancelled, Handle, JoinHandle};

use super::heap::Value;
use super::interpreter::{Request, Stack};
use super::{Fibre, Guest, Machine};

/// Keeps a guest listed. Its thread has one, and so has the parent, since a result is a root too.
pub(super) struct Listing(Arc<Guest>);

impl Drop for Listing {
    fn drop(&mut self) {
        self.0.retire();
    }
}

/// A thread as its parent knows it.
pub(super) struct Child {
    listing: Arc<Listing>,
    thread: JoinHandle<Result<()>>,
}

impl Child {
    /// The caller is outside.
    pub(super) fn wait(self) -> Result<Arc<Listing>> {
        let outcome = self.thread.join().map_err(|_| anyhow!("a thread was lost"));
        outcome.flatten().map(|()| self.listing)
    }
}

fn outside<R>(guest: &Guest, call: impl FnOnce() -> R) -> R {
    guest.leave();
    let result = call();
    guest.enter();
    result
}

impl Machine {
    /// If there are pairs among the arguments, the caller is inside. They are then roots of the
    /// new guest before any collection can move them.
    pub(super) fn start(
        &'static self,
        runtime: &Handle,
        function: usize,
        arguments: Vec<Value>,
    ) -> Result<Child> {
        let fibre = Fibre(Stack::new(function, arguments).into());
        let listing = Arc::new(Listing(self.world.admit(fibre)));
        let (own, name) = (Arc::clone(&listing), &self.program.functions[function].name);
        let builder = Builder::new().name(name);
        let thread = builder.spawn_on(runtime, move || self.live(&own.0))?;
        Ok(Child { listing, thread })
    }

    fn live(&'static self, guest: &Arc<Guest>) -> Result<()> {
        guest.bind();
        self.running().insert(pirn::current(), Arc::clone(guest));
        guest.enter();
        let outcome = self.serve(guest);
        let frame = guest.stack().frames.last().copied();
        guest.leave();
        self.running().remove(&pirn::current());
        let name = |function: usize| &self.program.functions[function].name;
        outcome.with_context(|| format!("in {}", name(frame.expect("it failed").function)))
    }

    fn serve(&'static self, guest: &Guest) -> Result<()> {
        let mut children = Vec::new();
        loop {
            // The stack is let go at the end of this statement, before the guest leaves.
            let request = guest.stack().run(self, guest.poll_word())?;
            let mut result = Value::Nil;
            match request {
                Request::End => return Ok(()),
                Request::Poll => {
                    guest.poll(true);
                    ensure!(!pirn::is_cancelled(), Cancelled);
                    continue;
                }
                Request::MakeRoom => {
                    outside(guest, || self.collect(false))?;
                    continue;
                }
                Request::Collect => outside(guest, || self.collect(true))?,
                Request::Print(number) => outside(guest, || self.print(number))?,
                Request::Signal(index) => {
                    outside(guest, || self.semaphore(index).map(|it| it.add_permits(1)))?
                }
                Request::Await(index) => {
                    let semaphore = self.semaphore(index)?;
                    outside(guest, || semaphore.acquire_cancellable())?.forget();
                }
                Request::Spawn(function) => {
                    let arguments = guest.stack().take_arguments(self, function);
                    result = Value::Number(children.len().try_into()?);
                    children.push(Some(self.start(&Handle::current(), function, arguments)?));
                }
                Request::Join(index) => {
                    let child = children.get_mut(index as usize).and_then(Option::take);
                    let child = child.with_context(|| format!("no child {index} to join"))?;
                    result = outside(guest, || child.wait())?.0.stack().pop();
                }
            }
            guest.stack().values.push(result);
        }
    }

    fn semaphore(&self, index: i32) -> Result<&Semaphore> {
        let semaphore = self.semaphores.get(index as usize);
        semaphore.with_context(|| format!("there is no semaphore {index}"))
    }

    fn collect(&'static self, full: bool) -> Result<()> {
        let stopped = self.world.stop("collect");
        // Several threads may have found the nursery full at once.
        if full || self.heap.is_nursery_full() {
            self.heap.collect(&stopped, full)?;
        }
        Ok(())
    }

    /// The output is not ours: it may block, use much stack, or care which OS thread it is on.
    fn print(&'static self, number: i32) -> Result<()> {
        let write = move || {
            pirn::vm::expect_blocking(true);
            let written = writeln!(self.output.lock().expect("no holder panics"), "{number}");
            pirn::vm::expect_blocking(false);
            written
        };
        // SAFETY: the closure holds only a number and a static reference.
        Ok(unsafe { pirn::vm::foreign(write) }?)
    }
}
