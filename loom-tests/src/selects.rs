use pirn::channel::{Receiver, Select, Sender, bounded, select};

use crate::{TIMEOUT, check_plain, expire, spawn, unexplored};

#[test]
fn against_two_senders() {
    check_plain(|| {
        let ((left_in, left), (right_in, right)) = (bounded(0), bounded(0));
        let senders = [(left_in.clone(), 1), (right_in.clone(), 2)]
            .map(|(sender, message)| spawn(move || sender.send(message).unwrap()));
        let total = select! {
            recv(left) -> first => first.unwrap() + right.recv().unwrap(),
            recv(right) -> first => first.unwrap() + left.recv().unwrap(),
        };
        assert_eq!(total, 3);
        senders.into_iter().for_each(|it| it.join().unwrap());
    });
}

fn send_or_receive(sender: &Sender<u8>, receiver: &Receiver<u8>, message: u8) -> Option<u8> {
    select! {
        send(sender, message) -> sent => sent.map(|()| None).unwrap(),
        recv(receiver) -> received => Some(received.unwrap()),
    }
}

/// Each could send or receive, but neither may meet itself.
#[test]
fn against_a_select_on_a_rendezvous() {
    check_plain(|| {
        let (sender, receiver) = bounded(0);
        let ends = (sender.clone(), receiver.clone());
        let other = spawn(move || send_or_receive(&ends.0, &ends.1, 1));
        let received = (
            send_or_receive(&sender, &receiver, 2),
            other.join().unwrap(),
        );
        assert!(matches!(received, (Some(1), None) | (None, Some(2))));
    });
}

#[test]
fn against_a_timeout_and_a_sender() {
    check_plain(|| {
        let (sender, receiver) = bounded(0);
        let choose = move || {
            select! {
                recv(receiver) -> message => Some(message.unwrap()),
                default(TIMEOUT) => None,
            }
        };
        let chooser = unexplored(|| spawn(choose));
        expire();
        let sent = sender.try_send(1).ok().map(|()| 1);
        assert_eq!(chooser.join().unwrap(), sent);
    });
}

#[test]
fn against_a_disconnect() {
    check_plain(|| {
        let (sender, receiver) = bounded::<u8>(0);
        let chooser = spawn(move || select! { recv(receiver) -> message => message });
        drop(sender);
        assert!(chooser.join().unwrap().is_err());
    });
}

/// The receiver's claim is void, and it must wait for the next send.
#[test]
fn a_dropped_send_against_its_receiver() {
    check_plain(|| {
        let (sender, receiver) = bounded(0);
        let consumer = spawn(move || receiver.recv());
        let mut select = Select::new();
        select.send(&sender);
        drop(select.select());
        sender.send(1).unwrap();
        assert_eq!(consumer.join().unwrap(), Ok(1));
    });
}
