use std::sync::Arc;
use std::time::Instant;

use pirn::channel::{Receiver, RecvError, Select, SendError, bounded, never, select, unbounded};
use pirn_test_support::runtime::PATIENCE;

use crate::{BRIEF, everywhere};

fn holding<const COUNT: usize>(messages: [u32; COUNT]) -> Receiver<u32> {
    let (sender, receiver) = unbounded();
    messages.into_iter().for_each(|it| sender.send(it).unwrap());
    receiver
}

#[test]
fn arms_may_break_continue_and_return() {
    fn sum_of_odd(receiver: &Receiver<u32>) -> Result<u32, u32> {
        let mut sum = 0;
        loop {
            sum += select! {
                recv(receiver) -> message => match message {
                    Ok(0) => return Err(sum),
                    Ok(even) if even % 2 == 0 => continue,
                    Ok(odd) => odd,
                    Err(_) => break,
                },
                default => break,
            };
        }
        Ok(sum)
    }
    assert_eq!(sum_of_odd(&holding([1, 2, 3])), Ok(4));
    assert_eq!(sum_of_odd(&holding([1, 0, 3])), Err(1));
    assert_eq!(sum_of_odd(&never()), Ok(0));
}

#[test]
fn arms_may_replace_their_receivers() {
    let (mut left, mut right, mut seen) = (holding([1]), holding([2]), Vec::new());
    select! {
        recv(left) -> message => { left = holding([message.unwrap() + 2]) }
    }
    for _ in 0..5 {
        select! {
            recv(left) -> message => match message {
                Ok(message) => seen.push(message),
                Err(_) => left = never(),
            },
            recv(right) -> message => {
                seen.extend(message);
                right = never();
            }
            default(BRIEF) => right = holding([4]),
        }
    }
    seen.sort_unstable();
    assert_eq!(seen, [2, 3, 4]);
}

#[test]
fn defaults_run_only_if_nothing_is_ready() {
    let ((sender, receiver), start) = (bounded(1), Instant::now());
    assert_eq!(select! { default => 1 }, 1);
    assert_eq!(select! { default(BRIEF) => 2, }, 2);
    assert!(start.elapsed() >= BRIEF);
    assert!(select! { default() => false, send(sender, 3) -> sent => sent.is_ok() });
    assert_eq!(
        select! { recv(&receiver) -> got => got.ok(), default(PATIENCE) => None },
        Some(3)
    );
}

#[test]
fn a_message_is_made_only_for_the_chosen_send() {
    let ((full, _kept), (open, receiver)) = (bounded(0), bounded(1));
    let mut made = Vec::new();
    select! {
        send(full, made.push("full")) -> _ => {}
        send(open, made.push("open")) -> sent => sent.unwrap(),
    }
    assert_eq!((made, receiver.len()), (vec!["open"], 1));
}

#[test]
fn a_select_waits_and_does_not_meet_itself() {
    everywhere(|threads| {
        let ends = Arc::new(bounded(0));
        let choose = |(sender, receiver): &(pirn::channel::Sender<u32>, Receiver<u32>)| {
            select! {
                recv(receiver) -> message => message.ok(),
                send(sender, 1) -> sent => sent.map(|()| None).unwrap(),
            }
        };
        let chooser = threads.block_on(&ends, choose);
        assert_eq!((ends.1.try_recv(), chooser.join()), (Ok(1), None));
        let chooser = threads.block_on(&ends, choose);
        assert_eq!((ends.0.try_send(2), chooser.join()), (Ok(()), Some(2)));
    });
}

#[test]
fn a_cancelled_select_fails_its_first_operation() {
    everywhere(|threads| {
        let chooser = threads.block_on(&Arc::new(bounded(0)), |(sender, _)| {
            select! {
                send(sender, 1) -> sent => sent,
                recv(never::<u32>()) -> _ => Ok(()),
                default(PATIENCE) => Ok(()),
            }
        });
        assert_eq!(chooser.cancel(), Err(SendError::Cancelled(1)));
    });
}

#[test]
fn ready_operations_are_chosen_evenly_wherever_they_stand() {
    let (idle, ready) = (never::<u32>(), holding([]));
    let mut select = Select::new();
    let second = [select.recv(&ready), select.recv(&ready)][1];
    (0..18).for_each(|_| _ = select.recv(&idle));
    let seconds = (0..1000)
        .filter(|_| select.select().index() == second)
        .count();
    // Twelve standard deviations.
    assert!((310..690).contains(&seconds), "{seconds} of 1000");
}

#[test]
fn indexes_outlast_a_removal() {
    let (first, second) = (holding([1]), holding([]));
    let mut select = Select::new();
    let indexes = [select.recv(&first), select.recv(&second)];
    select.remove(indexes[0]);
    let operation = select.select_deadline(Instant::now()).unwrap();
    assert_eq!(operation.index(), indexes[1]);
    assert_eq!(operation.recv(&second), Err(RecvError::Disconnected));
    select.remove(indexes[1]);
    assert!(select.try_select().is_err());
}

#[test]
#[should_panic = "no operation has the index 0"]
fn removing_what_is_not_there_panics() {
    Select::new().remove(0);
}

#[test]
#[should_panic = "not the selected operation"]
fn completing_another_operation_panics() {
    let (chosen, other) = (holding([1]), holding([2]));
    let mut select = Select::new();
    select.recv(&chosen);
    _ = select.select().recv(&other);
}
