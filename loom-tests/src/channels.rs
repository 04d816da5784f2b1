use pirn::channel::{RecvError, SendError, bounded};

use crate::{TIMEOUT, carriers, check, check_plain, expire, spawn, unexplored};

fn pass_two_messages(capacity: usize) {
    let (sender, receiver) = bounded(capacity);
    let producer = spawn(move || [1, 2].map(|message| sender.send(message)));
    assert_eq!(Vec::from_iter(receiver), [1, 2]);
    assert_eq!(producer.join().unwrap(), [Ok(()); 2]);
}

#[test]
fn bounded_send_against_receive() {
    check_plain(|| pass_two_messages(1));
}

#[test]
fn rendezvous_send_against_receive() {
    check_plain(|| pass_two_messages(0));
}

#[test]
fn a_virtual_sender() {
    check(carriers(1), |runtime| {
        let (sender, receiver) = bounded(0);
        runtime.spawn(move || sender.send(1).unwrap());
        assert_eq!(Vec::from_iter(receiver), [1]);
    });
}

/// Only the first is woken by a receive, and must wake the second.
#[test]
fn a_woken_sender_passes_the_room_on() {
    check_plain(|| {
        let (sender, receiver) = bounded(2);
        [1, 2].into_iter().for_each(|n| sender.send(n).unwrap());
        let blocked = [3, 4].map(|message| {
            let sender = sender.clone();
            unexplored(|| spawn(move || sender.send(message).unwrap()))
        });
        assert_eq!([receiver.recv(), receiver.recv()], [Ok(1), Ok(2)]);
        blocked.into_iter().for_each(|it| it.join().unwrap());
        assert_eq!(Vec::from_iter(receiver.try_iter()), [3, 4]);
    });
}

/// The second message finds the handoff full, or just emptied.
#[test]
fn two_sends_to_waiting_receivers() {
    check_plain(|| {
        let (sender, receiver) = bounded(0);
        let consumers = [(); 2].map(|()| {
            let receiver = receiver.clone();
            unexplored(|| spawn(move || receiver.recv().unwrap()))
        });
        [1, 2].into_iter().for_each(|n| sender.send(n).unwrap());
        assert_eq!(consumers.map(|it| it.join().unwrap()), [1, 2]);
    });
}

#[test]
fn send_against_a_receivers_timeout() {
    check_plain(|| {
        let (sender, receiver) = bounded(0);
        let consumer = unexplored(|| spawn(move || receiver.recv_timeout(TIMEOUT).ok()));
        expire();
        let sent = sender.try_send(1).ok().map(|()| 1);
        assert_eq!(consumer.join().unwrap(), sent);
    });
}

#[test]
fn receive_against_a_senders_timeout() {
    check_plain(|| {
        let (sender, receiver) = bounded(0);
        let producer = unexplored(|| spawn(move || sender.send_timeout(1, TIMEOUT).is_ok()));
        expire();
        assert_eq!(receiver.try_recv().is_ok(), producer.join().unwrap());
    });
}

#[test]
fn disconnect_against_a_blocked_receiver() {
    check_plain(|| {
        let (sender, receiver) = bounded::<u8>(1);
        let consumer = spawn(move || receiver.recv());
        drop(sender);
        assert_eq!(consumer.join().unwrap(), Err(RecvError::Disconnected));
    });
}

/// There was only ever room for the first of them.
#[test]
fn disconnect_against_blocked_senders() {
    check_plain(|| {
        let (sender, receiver) = bounded(1);
        sender.send(0).unwrap();
        let blocked = [1, 2].map(|message| {
            let sender = sender.clone();
            unexplored(|| spawn(move || sender.send(message)))
        });
        assert_eq!(receiver.recv(), Ok(0));
        drop(receiver);
        let sent = blocked.map(|it| it.join().unwrap());
        assert_eq!(sent, [Ok(()), Err(SendError::Disconnected(2))]);
    });
}
