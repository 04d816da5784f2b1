//! Locks and channels, from virtual threads in every mode and from OS threads.

mod channels;
mod locks;
mod model;
mod monitors;
mod scale;
mod selects;
mod signals;

use std::sync::Arc;
use std::time::Duration;

use pirn::inspect::State;
use pirn::{Runtime, Thread};
use pirn_test_support::runtime::{eventually, in_each_mode};

/// The timeout of a wait that nothing else will end.
const BRIEF: Duration = Duration::from_millis(1);

/// Starts threads of one kind, or of both in turn.
struct Threads<'a> {
    runtime: &'a Runtime,
    is_virtual: std::cell::RefCell<std::iter::Cycle<std::slice::Iter<'static, bool>>>,
}

/// A virtual or an OS thread.
struct Task<T> {
    thread: Thread,
    join: Box<dyn FnOnce() -> std::thread::Result<T>>,
}

impl<T> Task<T> {
    fn join(self) -> T {
        (self.join)().unwrap()
    }

    fn cancel(self) -> T {
        self.thread.cancel();
        self.join()
    }
}

fn join_all<T>(tasks: impl IntoIterator<Item = Task<T>>) -> Vec<T> {
    let started = Vec::from_iter(tasks);
    started.into_iter().map(Task::join).collect()
}

impl Threads<'_> {
    fn spawn<T: Send + 'static>(&self, body: impl FnOnce() -> T + Send + 'static) -> Task<T> {
        if self.is_virtual.borrow_mut().next() == Some(&true) {
            let handle = self.runtime.spawn(body);
            return Task {
                thread: handle.thread().clone(),
                join: Box::new(|| handle.join()),
            };
        }
        let (introduce, introduction) = std::sync::mpsc::channel();
        let handle = std::thread::spawn(move || {
            introduce.send(pirn::current()).unwrap();
            body()
        });
        Task {
            thread: introduction.recv().unwrap(),
            join: Box::new(|| handle.join()),
        }
    }

    fn share<Object: Send + Sync + 'static, T: Send + 'static>(
        &self,
        object: &Arc<Object>,
        body: impl FnOnce(&Object) -> T + Send + 'static,
    ) -> Task<T> {
        let object = Arc::clone(object);
        self.spawn(move || body(&object))
    }

    /// Returns once `task` waits.
    fn blocked<T>(&self, task: Task<T>) -> Task<T> {
        eventually(|| is_waiting(self.runtime, &task.thread));
        task
    }

    /// Starts a thread that shares `object`, and returns once it waits.
    fn block_on<Object: Send + Sync + 'static, T: Send + 'static>(
        &self,
        object: &Arc<Object>,
        body: impl FnOnce(&Object) -> T + Send + 'static,
    ) -> Task<T> {
        self.blocked(self.share(object, body))
    }
}

fn is_waiting(runtime: &Runtime, thread: &Thread) -> bool {
    matches!(
        runtime.inspector().status(thread).state,
        State::Waiting { .. }
    )
}

/// Runs `test` on an OS thread. In each mode the threads that it starts are virtual, then mixed.
fn everywhere(test: impl Fn(&Threads)) {
    in_each_mode(2, |runtime, _| {
        for kinds in [&[true][..], &[false, true]] {
            test(&Threads {
                runtime,
                is_virtual: kinds.iter().cycle().into(),
            });
        }
    });
}
