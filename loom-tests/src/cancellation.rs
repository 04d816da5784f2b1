use std::sync::Arc;
use std::time::Duration;

use loom::thread::JoinHandle;
use pirn::Cancelled;
use pirn::channel::{RecvError, SendError, bounded, select};
use pirn::sync::{Barrier, MutexGuard, Once};

use crate::locks::{bump, counter, rwlock};
use crate::waiting::{semaphore, signal};
use crate::{carriers, check, check_plain, spawn, spawn_with, unexplored};

/// Starts `wait` on a new thread, and cancels it at any point.
fn cancelled<T: Send + 'static>(wait: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    let (introduce, introduction) = loom::sync::mpsc::channel();
    let waiter = spawn(move || {
        introduce.send(pirn::current()).unwrap();
        wait()
    });
    introduction.recv().unwrap().cancel();
    waiter
}

#[test]
fn against_a_sleep() {
    check_plain(|| {
        let sleeper = cancelled(|| pirn::sleep_cancellable(Duration::MAX));
        assert_eq!(sleeper.join().unwrap(), Err(Cancelled));
    });
}

#[test]
fn against_an_unlock() {
    check_plain(|| {
        let counter = counter();
        let (guard, shared) = (counter.lock(), counter.clone());
        let waiter = cancelled(move || shared.lock_cancellable().map(|it| it.bump()));
        MutexGuard::unlock_fair(guard);
        let bumps = usize::from(waiter.join().unwrap().is_ok());
        assert_eq!(counter.try_lock().unwrap().get(), bumps);
    });
}

#[test]
fn against_an_unlock_with_another_waiter() {
    check_plain(|| {
        let counter = counter();
        let (guard, shared) = (counter.lock(), counter.clone());
        let patient = unexplored(|| spawn_with(&counter, bump));
        let waiter = cancelled(move || shared.lock_cancellable().map(drop));
        drop(guard);
        _ = waiter.join().unwrap();
        patient.join().unwrap();
        assert_eq!(counter.try_lock().unwrap().get(), 1);
    });
}

#[test]
fn against_a_writer() {
    check_plain(|| {
        let lock = rwlock();
        let (_guard, shared) = (lock.read(), lock.clone());
        let writer = cancelled(move || shared.write_cancellable().map(drop));
        drop(lock.read());
        assert_eq!(writer.join().unwrap(), Err(Cancelled));
    });
}

#[test]
fn against_a_permit() {
    check_plain(|| {
        let permits = semaphore(0);
        let shared = permits.clone();
        let waiter = cancelled(move || shared.acquire_cancellable().map(drop));
        permits.add_permits(1);
        _ = waiter.join().unwrap();
        assert!(permits.try_acquire().is_some());
    });
}

#[test]
fn against_a_notification() {
    check_plain(|| {
        let signal = signal();
        let shared = signal.clone();
        let waiter = cancelled(move || shared.1.wait_cancellable(&mut shared.0.lock()));
        assert_eq!(signal.1.notify_one(), waiter.join().unwrap().is_ok());
    });
}

#[test]
fn against_a_barrier_and_a_once() {
    check_plain(|| {
        let barrier = cancelled(|| Barrier::new(2).wait_cancellable());
        assert_eq!(barrier.join().unwrap(), Err(Cancelled));
    });
    check_plain(|| {
        let once = cancelled(|| Once::new().wait_cancellable());
        assert_eq!(once.join().unwrap(), Err(Cancelled));
    });
}

#[test]
fn against_a_send() {
    check_plain(|| {
        let (sender, receiver) = bounded(0);
        let producer = cancelled(move || sender.send(1));
        let outcome = (receiver.try_recv().ok(), producer.join().unwrap());
        assert!(matches!(
            outcome,
            (Some(1), Ok(())) | (None, Err(SendError::Cancelled(1)))
        ));
    });
}

fn send_to_a_cancelled(receive: fn(pirn::channel::Receiver<u8>) -> Result<u8, RecvError>) {
    let (sender, receiver) = bounded(0);
    let consumer = cancelled(move || receive(receiver));
    let sent = sender.try_send(1).map(|()| 1).or(Err(RecvError::Cancelled));
    assert_eq!(consumer.join().unwrap(), sent);
}

#[test]
fn against_a_receive() {
    check_plain(|| send_to_a_cancelled(|receiver| receiver.recv()));
}

#[test]
fn against_a_select() {
    check_plain(|| send_to_a_cancelled(|receiver| select! { recv(receiver) -> got => got }));
}

#[test]
fn against_a_scope_that_is_spawning() {
    check(carriers(1), |runtime| {
        let outcome = Arc::new(std::sync::OnceLock::new());
        let reported = outcome.clone();
        let parent = runtime.spawn(move || {
            pirn::scope(|scope| {
                scope.spawn(|| reported.set(pirn::sleep_cancellable(Duration::MAX)));
            });
        });
        parent.cancel();
        parent.join().unwrap();
        assert_eq!(outcome.get(), Some(&Err(Cancelled)));
    });
}
