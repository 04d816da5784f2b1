//! Channels of every kind, used alone and through `select`.

use std::sync::Arc;

use pirn::channel::{self, Receiver, RecvTimeoutError, Sender, TryRecvError, select};

use crate::chaos::{Crew, Dice};
use crate::ledger::{Ledger, Message};

fn any_channel(dice: &mut Dice) -> (Sender<Message>, Receiver<Message>) {
    match dice.below(4) {
        0 => channel::bounded(0),
        1 => channel::bounded(1),
        2 => channel::bounded(2 + dice.below(30)),
        _ => channel::unbounded(),
    }
}

pub(super) fn plain(dice: &mut Dice) {
    let (sender, receiver) = any_channel(dice);
    let send = move |dice: &mut Dice, message| match dice.below(8) {
        0 => sender.try_send(message).is_ok(),
        1 => sender.send_timeout(message, dice.moment()).is_ok(),
        _ => sender.send(message).is_ok(),
    };
    let leftovers = [receiver.clone()];
    exchange(dice, send, leftovers, move |dice| match dice.below(8) {
        0 => match receiver.try_recv() {
            Err(TryRecvError::Empty) => Ok(None),
            outcome => outcome.map(Some).map_err(drop),
        },
        1 => match receiver.recv_timeout(dice.moment()) {
            Err(RecvTimeoutError::Timeout) => Ok(None),
            outcome => outcome.map(Some).map_err(drop),
        },
        _ => receiver.recv().map(Some).map_err(drop),
    });
}

pub(super) fn select(dice: &mut Dice) {
    let [(to_left, left), (to_right, right)] = [(); 2].map(|()| any_channel(dice));
    let send = move |dice: &mut Dice, message| match dice.below(4) {
        0 => to_left.send(message).is_ok(),
        1 => select! {
            send(to_left, message) -> sent => sent.is_ok(),
            send(to_right, message) -> sent => sent.is_ok(),
            default(dice.moment()) => false,
        },
        _ => select! {
            send(to_left, message) -> sent => sent.is_ok(),
            send(to_right, message) -> sent => sent.is_ok(),
        },
    };
    let leftovers = [left.clone(), right.clone()];
    exchange(dice, send, leftovers, move |dice| {
        let received = match dice.one_in(4) {
            true => select! {
                recv(left) -> message => message.map(Some),
                recv(right) -> message => message.map(Some),
                default(dice.moment()) => Ok(None),
            },
            false => select! {
                recv(left) -> message => message.map(Some),
                recv(right) -> message => message.map(Some),
            },
        };
        received.map_err(drop)
    });
}

/// Runs senders against receivers. `receive` gives `None` to be tried again, and fails to stop.
/// What the receivers leave behind when they stop early is taken from `leftovers`.
fn exchange<const CHANNELS: usize>(
    dice: &mut Dice,
    send: impl Fn(&mut Dice, Message) -> bool + Clone + Send + 'static,
    leftovers: [Receiver<Message>; CHANNELS],
    receive: impl Fn(&mut Dice) -> Result<Option<Message>, ()> + Clone + Send + 'static,
) {
    let ledger = Arc::new(Ledger::new(200));
    let [of_senders, of_receivers] = [(); 2].map(|()| Arc::clone(&ledger));
    let (mut senders, mut receivers) = (Crew::new(dice), Crew::new(dice));
    senders.spawn(1 + dice.below(4), move |dice| {
        while !pirn::is_cancelled() && of_senders.offer(|message| send(dice, message)) {
            dice.dawdle();
            dice.maybe_panic();
        }
    });
    receivers.spawn(1 + dice.below(4), move |dice| {
        while let Ok(message) = receive(dice) {
            message.inspect(|message| of_receivers.receive(message));
            dice.dawdle();
            dice.maybe_panic();
        }
    });
    senders.cancel_one_in(4);
    receivers.cancel_one_in(3);
    receivers.join();

    let drain = |receiver: Receiver<Message>| {
        let ledger = Arc::clone(&ledger);
        pirn::spawn(move || receiver.iter().for_each(|message| ledger.receive(&message)))
    };
    for drainer in leftovers.map(drain) {
        drainer.join().expect("it never panics");
    }
    senders.join();
    ledger.audit();
}
