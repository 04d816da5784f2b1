//! Accounts of messages, kept with atomics so that they rely on nothing under test.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};

pub(crate) static DELIVERED: AtomicU64 = AtomicU64::new(0);

/// It owns heap memory, so that one that is never dropped shows as growth.
#[derive(Debug)]
pub(crate) struct Message(Box<usize>);

pub(crate) struct Ledger {
    issued: AtomicUsize,
    entries: Vec<Entry>,
}

#[derive(Default)]
struct Entry {
    sent: AtomicU8,
    received: AtomicU8,
}

impl Message {
    pub(crate) fn number(&self) -> usize {
        *self.0
    }
}

impl Ledger {
    pub(crate) fn new(messages: usize) -> Self {
        Self {
            issued: AtomicUsize::new(0),
            entries: (0..messages).map(|_| Entry::default()).collect(),
        }
    }

    /// Offers the next message to `send`, which tells whether it went. False once none is left.
    pub(crate) fn offer(&self, send: impl FnOnce(Message) -> bool) -> bool {
        let number = self.issued.fetch_add(1, Relaxed);
        let Some(entry) = self.entries.get(number) else {
            return false;
        };
        let went = send(Message(Box::new(number)));
        entry.sent.store(went.into(), Relaxed);
        true
    }

    pub(crate) fn receive(&self, message: &Message) {
        let entry = &self.entries[message.number()];
        entry.received.fetch_add(1, Relaxed);
    }

    /// Checks that each message was received once if it was sent, and otherwise never.
    pub(crate) fn audit(&self) {
        let mut delivered = 0;
        for (number, entry) in self.entries.iter().enumerate() {
            let (sent, received) = (entry.sent.load(Relaxed), entry.received.load(Relaxed));
            assert!(
                sent == received,
                "message {number} was sent {sent} and received {received} times"
            );
            delivered += u64::from(received);
        }
        DELIVERED.fetch_add(delivered, Relaxed);
    }
}
