//! Counts the calls of a method or the rounds of a loop, and then leads to its machine code.

use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicU8};

use super::{Compilation, queue, settings};
use crate::code::Code;
use crate::prelude::*;

/// So many rounds of a loop count as one call.
const ROUNDS_A_CALL: i32 = 4;

/// How much longer a loop waits for code of its own, once its method has been asked for.
const LOOP_PATIENCE: i32 = 16;

// Where a request for its code stands.
const OPEN: u8 = 0;
const PENDING: u8 = 1;
const REFUSED: u8 = 2;

pub(crate) struct Counter {
    pub(super) method: &'static Method,
    /// Of its instruction.
    pub(super) index: u32,
    pub(super) loop_bci: Option<u16>,
    /// It goes on below zero, which tells the queue how hot the code is. Threads may lose counts.
    remaining: AtomicI32,
    request: AtomicU8,
    /// How often it has been compiled.
    pub(super) attempts: AtomicU8,
    compilation: AtomicPtr<Compilation>,
}

impl Counter {
    pub(crate) fn new(
        method: &'static Method,
        index: usize,
        loop_bci: Option<u16>,
    ) -> &'static Self {
        let counter = method.holder().owner.own(Self {
            method,
            index: index as u32,
            loop_bci,
            remaining: AtomicI32::new(0),
            request: AtomicU8::new(OPEN),
            attempts: AtomicU8::new(0),
            compilation: AtomicPtr::default(),
        });
        counter.restart();
        counter
    }

    pub(super) fn code(&self) -> &'static Code {
        self.method.entry.plain().expect("it has run")
    }

    fn threshold(&self) -> i32 {
        settings().threshold as i32
            * if self.loop_bci.is_some() {
                ROUNDS_A_CALL
            } else {
                1
            }
    }

    /// Returns whether it is time to ask for code. That comes again, since a count that races with a
    /// restart may undo it.
    #[inline(always)]
    pub(crate) fn tick(&self) -> bool {
        let remaining = self.remaining().wrapping_sub(1);
        self.remaining.store(remaining, Relaxed);
        remaining <= 0 && remaining % 1024 == 0
    }

    #[inline(always)]
    pub(super) fn remaining(&self) -> i32 {
        self.remaining.load(Relaxed)
    }

    fn restart(&self) {
        self.remaining.store(self.threshold(), Relaxed);
    }

    #[inline(always)]
    pub(crate) fn compilation(&self) -> Option<&'static Compilation> {
        // SAFETY: it is null or a compilation, and one is taken out of use before it is freed.
        unsafe { self.compilation.load(Acquire).as_ref() }
    }

    pub(super) fn lead_to(&self, compilation: Option<&'static Compilation>) {
        let address = compilation.map_or(ptr::null(), ptr::from_ref);
        self.compilation.store(address.cast_mut(), Release);
        // What could not be compiled a second time must not stay without code.
        _ = self
            .request
            .compare_exchange(REFUSED, OPEN, AcqRel, Relaxed);
        self.restart();
    }

    /// Returns whether the caller is the first to ask. The request is pending until it is settled.
    pub(super) fn claim(&self) -> bool {
        let claimed = self
            .request
            .compare_exchange(OPEN, PENDING, AcqRel, Relaxed);
        claimed.is_ok()
    }

    pub(super) fn is_pending(&self) -> bool {
        self.request.load(Acquire) == PENDING
    }

    /// Ends the pending request, and makes it count from the start.
    pub(super) fn settle(&self, may_ask_again: bool) {
        self.restart();
        let state = if may_ask_again { OPEN } else { REFUSED };
        self.request.store(state, Release);
    }

    /// The count has run out. Under `-Xbatch` this waits for the compiler.
    #[cold]
    pub(crate) fn ask_for_code(&'static self, thread: &JavaThread) {
        // A loop in a method that is called again and again needs no code of its own.
        let is_recurring = |calls: &&Self| {
            calls.compilation().is_none() && calls.remaining() < calls.threshold() - 1
        };
        let calls = self.code().counter().filter(|_| self.loop_bci.is_some());
        if let Some(calls) = calls.filter(|calls| is_recurring(calls) && calls.claim()) {
            self.remaining
                .store(self.threshold().saturating_mul(LOOP_PATIENCE), Relaxed);
            queue::submit(thread, calls);
        } else if self.claim() {
            queue::submit(thread, self);
        }
    }
}
