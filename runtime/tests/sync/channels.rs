use std::sync::Arc;
use std::time::Instant;

use pirn::channel::{
    RecvError, RecvTimeoutError, SendError, SendTimeoutError, Sender, TryRecvError, TrySendError,
    bounded, unbounded,
};
use pirn::{JoinHandle, Runtime};
use pirn_test_support::runtime::{DEFAULT, PATIENCE, wait_until_waiting};

use crate::{BRIEF, everywhere, join_all};

#[test]
fn waits_time_out_and_give_the_message_back() {
    everywhere(|threads| {
        let waiter = threads.spawn(|| {
            let ((sender, receiver), start) = (bounded(0), Instant::now());
            assert_eq!(
                sender.send_timeout(1, BRIEF),
                Err(SendTimeoutError::Timeout(1))
            );
            assert_eq!(receiver.recv_timeout(BRIEF), Err(RecvTimeoutError::Timeout));
            assert!(start.elapsed() >= 2 * BRIEF);
            assert_eq!(
                sender.send_deadline(2, start),
                Err(SendTimeoutError::Timeout(2))
            );
            assert_eq!(
                receiver.recv_deadline(start),
                Err(RecvTimeoutError::Timeout)
            );
            assert_eq!(sender.try_send(3), Err(TrySendError::Full(3)));
            assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
        });
        waiter.join();
    });
}

#[test]
fn cancellation_gives_the_message_back() {
    everywhere(|threads| {
        let ends = Arc::new(bounded(0));
        let sender = threads.block_on(&ends, |ends| ends.0.send(1));
        assert_eq!(sender.cancel(), Err(SendError::Cancelled(1)));
        let sender = threads.block_on(&ends, |ends| ends.0.send_timeout(2, PATIENCE));
        assert_eq!(sender.cancel(), Err(SendTimeoutError::Cancelled(2)));
        let receiver = threads.block_on(&ends, |ends| ends.1.recv_timeout(PATIENCE));
        assert_eq!(receiver.cancel(), Err(RecvTimeoutError::Cancelled));
        assert_eq!(
            threads.block_on(&ends, |ends| ends.1.recv()).cancel(),
            Err(RecvError::Cancelled)
        );
    });
}

#[test]
fn a_cancelled_thread_can_still_try_and_clean_up() {
    everywhere(|threads| {
        let cancelled = threads.spawn(|| {
            let (sender, receiver) = unbounded();
            pirn::current().cancel();
            assert_eq!(sender.send(1), Err(SendError::Cancelled(1)));
            sender.try_send(2).unwrap();
            pirn::uncancellable(|| sender.send(3)).unwrap();
            assert_eq!(receiver.recv(), Err(RecvError::Cancelled));
            Vec::from_iter(receiver.try_iter())
        });
        assert_eq!(cancelled.join(), [2, 3]);
    });
}

#[test]
fn a_disconnect_ends_every_wait() {
    everywhere(|threads| {
        let (sender, receiver) = bounded(0);
        let sender = Arc::new(sender);
        let blocked = [1, 2].map(|message| threads.block_on(&sender, move |it| it.send(message)));
        drop(receiver);
        assert_eq!(
            join_all(blocked),
            [1, 2].map(|it| Err(SendError::Disconnected(it)))
        );

        let (sender, receiver) = unbounded();
        let receiver = Arc::new(receiver);
        let blocked = [(); 2].map(|()| threads.block_on(&receiver, |it| it.recv()));
        sender.send(1).unwrap();
        drop(sender);
        assert_eq!(join_all(blocked), [Ok(1), Err(RecvError::Disconnected)]);
    });
}

#[test]
fn the_last_receiver_drops_messages_that_use_the_channel() {
    struct Reply(Sender<Reply>, Arc<()>);
    impl Drop for Reply {
        fn drop(&mut self) {
            assert!(self.0.is_empty() && Arc::strong_count(&self.1) == 2);
        }
    }
    let ((sender, receiver), alive) = (unbounded(), Arc::new(()));
    sender.send(Reply(sender.clone(), alive.clone())).unwrap();
    drop(receiver);
    assert_eq!(Arc::strong_count(&alive), 1);
}

#[test]
fn a_greedy_sender_does_not_starve_those_that_wait() {
    everywhere(|threads| {
        let (sender, receiver) = bounded(4);
        let sender = Arc::new(sender);
        let greedy = threads.block_on(&sender, |sender| while sender.send(0).is_ok() {});
        let modest = [1, 2, 3].map(|message| threads.block_on(&sender, move |it| it.send(message)));
        let start = Instant::now();
        let in_time = receiver.iter().take_while(|_| start.elapsed() < PATIENCE);
        assert_eq!(
            Vec::from_iter(in_time.filter(|&it| it != 0).take(3)),
            [1, 2, 3]
        );
        drop(receiver);
        greedy.join();
        assert_eq!(join_all(modest), [Ok(()); 3]);
    });
}

/// Starts a send that blocks, and that will not run when it is woken.
fn suspended_send(runtime: &Runtime, sender: &Sender<u32>, message: u32) -> JoinHandle<()> {
    let sender = sender.clone();
    let handle = runtime.spawn(move || sender.send(message).unwrap());
    wait_until_waiting(&runtime.inspector(), handle.thread());
    runtime.inspector().suspend(handle.thread()).unwrap();
    handle
}

#[test]
fn a_woken_sender_that_does_not_run_holds_up_no_receiver() {
    let (runtime, (sender, receiver)) = (DEFAULT.runtime(1), bounded(2));
    (0..2).for_each(|message| sender.send(message).unwrap());
    let stopped = [2, 3, 4].map(|message| suspended_send(&runtime, &sender, message));
    assert_eq!(Vec::from_iter(receiver.iter().take(5)), [0, 1, 2, 3, 4]);
    for handle in stopped {
        runtime.inspector().resume(handle.thread()).unwrap();
        handle.join().unwrap();
    }
}

#[test]
fn a_send_does_not_time_out_while_there_is_room() {
    let (runtime, (sender, receiver)) = (DEFAULT.runtime(1), bounded(2));
    (0..2).for_each(|message| sender.send(message).unwrap());
    let stopped = suspended_send(&runtime, &sender, 2);
    let receiver = runtime.run(move || {
        let consumer = pirn::spawn(move || {
            assert_eq!(Vec::from_iter(receiver.try_iter().take(2)), [0, 1]);
            receiver
        });
        let sent = sender.send_timeout(3, 20 * BRIEF);
        let made_room_in_time = !sender.is_full();
        let receiver = consumer.join().unwrap();
        assert!(sent.is_ok() || !made_room_in_time, "it timed out with room");
        receiver
    });
    runtime.inspector().resume(stopped.thread()).unwrap();
    stopped.join().unwrap();
    assert_eq!(receiver.recv(), Ok(2));
}
