//! Channels against a simple model. After each step the threads that it frees are joined, and the
//! rest are blocked, so the model says exactly what each must get.

use std::collections::VecDeque;
use std::sync::LazyLock;

use pirn::channel::{
    Receiver, RecvError, Select, SendError, Sender, TryRecvError, TrySendError, bounded, never,
    select, unbounded,
};
use pirn::{JoinHandle, Runtime};
use pirn_test_support::runtime::DEFAULT;
use proptest::prelude::*;

use crate::is_waiting;

#[derive(Clone, Copy, Debug)]
enum Step {
    TrySend,
    TryReceive,
    Send,
    Receive,
    CancelSender,
    CancelReceiver,
    DropSelectedSend,
    DropSelectedReceive,
    CloneEnds,
    DropSender,
    DropReceiver,
}

type Sending = JoinHandle<Result<(), SendError<usize>>>;

struct Pair {
    capacity: usize,
    buffer: VecDeque<usize>,
    senders: Vec<Sender<usize>>,
    receivers: Vec<Receiver<usize>>,
    /// Each blocked thread holds an end of its own.
    sending: VecDeque<(usize, Sending)>,
    receiving: VecDeque<JoinHandle<Result<usize, RecvError>>>,
}

impl Pair {
    fn has_sender(&self) -> bool {
        !self.senders.is_empty() || !self.sending.is_empty()
    }

    fn has_receiver(&self) -> bool {
        !self.receivers.is_empty() || !self.receiving.is_empty()
    }

    fn has_room(&self) -> bool {
        self.buffer.len() < self.capacity || !self.receiving.is_empty()
    }

    fn admit_sender(&mut self) {
        if let Some((message, thread)) = self.sending.pop_front() {
            assert_eq!(thread.join().unwrap(), Ok(()));
            self.buffer.push_back(message);
        }
    }

    fn try_send(&mut self, sender: &Sender<usize>, message: usize, selects: bool) {
        let sent = match selects {
            false => sender.try_send(message),
            true => select! {
                send(sender, message) -> sent => sent.map_err(|it| TrySendError::Disconnected(it.into_inner())),
                default => Err(TrySendError::Full(message)),
            },
        };
        let expected = match (self.has_receiver(), self.has_room()) {
            (false, _) => Err(TrySendError::Disconnected(message)),
            (_, false) => Err(TrySendError::Full(message)),
            _ => Ok(()),
        };
        assert_eq!(sent, expected);
        self.buffer.extend(sent.map(|()| message));
    }

    fn try_receive(&mut self, receiver: &Receiver<usize>, selects: bool) {
        let received = match selects {
            false => receiver.try_recv(),
            true => select! {
                recv(receiver) -> received => received.or(Err(TryRecvError::Disconnected)),
                default => Err(TryRecvError::Empty),
            },
        };
        if self.buffer.is_empty() {
            self.admit_sender();
        }
        let error = if self.has_sender() {
            TryRecvError::Empty
        } else {
            TryRecvError::Disconnected
        };
        assert_eq!(received, self.buffer.pop_front().ok_or(error));
    }

    fn take(&mut self, step: Step, message: usize, selects: bool) {
        match (
            step,
            self.senders.last().cloned(),
            self.receivers.last().cloned(),
        ) {
            (Step::TrySend, Some(sender), _) => self.try_send(&sender, message, selects),
            (Step::TryReceive, _, Some(receiver)) => self.try_receive(&receiver, selects),
            (Step::Send, Some(sender), _) => {
                let send = move || match selects {
                    false => sender.send(message),
                    true => select! {
                        send(sender, message) -> sent => sent,
                        recv(never::<()>()) -> _ => unreachable!(),
                    },
                };
                self.sending.push_back((message, pirn::spawn(send)));
            }
            (Step::Receive, _, Some(receiver)) => {
                self.receiving.push_back(pirn::spawn(move || match selects {
                    false => receiver.recv(),
                    true => select! { recv(receiver) -> received => received },
                }));
            }
            (Step::CancelSender, ..) if !self.sending.is_empty() => {
                let (message, thread) = self.sending.remove(message % self.sending.len()).unwrap();
                thread.cancel();
                assert_eq!(thread.join().unwrap(), Err(SendError::Cancelled(message)));
            }
            (Step::CancelReceiver, ..) if !self.receiving.is_empty() => {
                let thread = self
                    .receiving
                    .remove(message % self.receiving.len())
                    .unwrap();
                thread.cancel();
                assert_eq!(thread.join().unwrap(), Err(RecvError::Cancelled));
            }
            (Step::DropSelectedSend, Some(sender), _) => {
                let mut select = Select::new();
                select.send(&sender);
                assert_eq!(
                    select.try_select().is_ok(),
                    self.has_room() || !self.has_receiver()
                );
                // A receiver that was woken in vain queues again.
                if self.capacity == 0 && !self.receiving.is_empty() {
                    self.receiving.rotate_left(1);
                }
            }
            (Step::DropSelectedReceive, _, Some(receiver)) => {
                let mut select = Select::new();
                select.recv(&receiver);
                let was_ready = select.try_select().is_ok();
                // A sender that has been met is not called back, so even a rendezvous keeps its message.
                if self.buffer.is_empty() {
                    self.admit_sender();
                }
                assert_eq!(was_ready, !self.buffer.is_empty() || !self.has_sender());
            }
            (Step::CloneEnds, sender, receiver) => {
                self.senders.extend(sender);
                self.receivers.extend(receiver);
            }
            (Step::DropSender, ..) => drop(self.senders.pop()),
            (Step::DropReceiver, ..) => drop(self.receivers.pop()),
            _ => {}
        }
    }

    fn settle(&mut self, runtime: &Runtime) {
        loop {
            if !self.has_receiver() {
                self.buffer.clear();
                for (message, thread) in self.sending.drain(..) {
                    assert_eq!(
                        thread.join().unwrap(),
                        Err(SendError::Disconnected(message))
                    );
                }
                break;
            } else if !self.receiving.is_empty() && (!self.buffer.is_empty() || !self.has_sender())
            {
                let received = self.receiving.pop_front().unwrap().join().unwrap();
                assert_eq!(
                    received,
                    self.buffer.pop_front().ok_or(RecvError::Disconnected)
                );
            } else if !self.sending.is_empty() && self.has_room() {
                self.admit_sender();
            } else {
                break;
            }
        }
        let sending = self.sending.iter().map(|(_, it)| it.thread());
        let receiving = self.receiving.iter().map(JoinHandle::thread);
        for thread in sending.chain(receiving) {
            while !is_waiting(runtime, thread) {
                assert_ne!(
                    runtime.inspector().status(thread).state,
                    pirn::inspect::State::Finished
                );
                pirn::yield_now();
            }
        }
        let lengths = self.senders.iter().map(Sender::len);
        for length in lengths.chain(self.receivers.iter().map(Receiver::len)) {
            assert_eq!(length, self.buffer.len());
        }
    }
}

fn steps() -> impl Strategy<Value = Vec<(Step, bool)>> {
    use Step::*;
    let common = [TrySend, TryReceive, Send, Receive].repeat(5);
    let rare = [
        CancelSender,
        CancelReceiver,
        DropSelectedSend,
        DropSelectedReceive,
        CloneEnds,
    ]
    .repeat(2);
    let step = prop::sample::select([common, rare, vec![DropSender, DropReceiver]].concat());
    prop::collection::vec((step, any::<bool>()), 0..60)
}

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| DEFAULT.runtime(1));

proptest! {
    #![proptest_config(pirn_test_support::seeded(500))]

    #[test]
    fn channels_match_the_model(capacity in prop::option::weighted(0.8, 0..4usize), steps in steps()) {
        RUNTIME.run(move || {
            let (sender, receiver) = capacity.map_or_else(unbounded, bounded);
            assert_eq!(sender.capacity(), capacity);
            let mut pair = Pair {
                capacity: capacity.unwrap_or(usize::MAX),
                buffer: VecDeque::new(),
                senders: vec![sender],
                receivers: vec![receiver],
                sending: VecDeque::new(),
                receiving: VecDeque::new(),
            };
            for (message, (step, selects)) in steps.into_iter().enumerate() {
                pair.take(step, message, selects);
                pair.settle(&RUNTIME);
            }
            (pair.senders, pair.receivers) = Default::default();
            pair.settle(&RUNTIME);
        });
    }
}
