//! The steps that guard against each race, and what loom finds without them.

pub(crate) struct Guard {
    pub(crate) purpose: &'static str,
    /// Below `runtime/src`.
    pub(crate) file: &'static str,
    pub(crate) step: &'static str,
    pub(crate) without: &'static str,
    pub(crate) model: &'static str,
    pub(crate) finding: &'static str,
}

const MOUNTING: &str = "thread/state/mounting.rs";
const BORROWING: &str = "thread/state/borrowing.rs";
const DATA_RACE: &str = "Causality violation";
const DEADLOCK: &str = "deadlock";

pub(crate) const GUARDS: &[Guard] = &[
    Guard {
        purpose: "an unmount releases the stack to the next carrier",
        file: "thread/state/mod.rs",
        step: "(old.0, new.0, SeqCst, SeqCst)",
        without: "(old.0, new.0, if old.phase() == Phase::Running { Relaxed } else { SeqCst }, Relaxed)",
        model: "scheduling::mount_against_unmount_on_two_carriers",
        finding: DATA_RACE,
    },
    Guard {
        purpose: "an unmount looks for a token once more",
        file: MOUNTING,
        step: "Some(wait) if word.has(wait.tokens()) =>",
        without: "Some(wait) if false =>",
        model: "scheduling::park_against_unpark",
        finding: DEADLOCK,
    },
    Guard {
        purpose: "an unmount checks that the timer has not fired",
        file: MOUNTING,
        step: "Some(wait) if wait.is_timed() && !word.is_armed() =>",
        without: "Some(wait) if false =>",
        model: "scheduling::park_against_a_timeout_on_another_carrier",
        finding: DEADLOCK,
    },
    Guard {
        purpose: "a suspended thread is not mounted",
        file: MOUNTING,
        step: "if !word.may_run() {",
        without: "if word.has(BORROWED) {",
        model: "inspection::suspend_against_both_transitions",
        finding: "a suspended thread changed",
    },
    Guard {
        purpose: "an inspector waits for an unmount that is under way",
        file: "inspect/borrow.rs",
        step: "while is_running() {",
        without: "while false {",
        model: "inspection::inspect_against_both_transitions",
        finding: DATA_RACE,
    },
    Guard {
        purpose: "a mount that is under way gives way to an inspector",
        file: MOUNTING,
        step: "let allowed = word.may_run();",
        without: "let allowed = true;",
        model: "inspection::inspect_against_a_mount_that_is_under_way",
        finding: DATA_RACE,
    },
    Guard {
        purpose: "a running occupant is not evicted",
        file: BORROWING,
        step: "word.phase() != Phase::Running && !word.has(BORROWED)",
        without: "!word.has(BORROWED)",
        model: "run_stacks::eviction_against_mount",
        finding: "currently writing to cell",
    },
    Guard {
        purpose: "an occupant that is being inspected is not evicted",
        file: BORROWING,
        step: "word.phase() != Phase::Running && !word.has(BORROWED)",
        without: "word.phase() != Phase::Running",
        model: "run_stacks::eviction_against_inspection",
        finding: DATA_RACE,
    },
    Guard {
        purpose: "a thread looks for its joiner in the step that finishes it",
        file: "thread/join.rs",
        step: "    match record.state.finish(|| unsafe { joiner_of(record) }) {",
        without: "    let early = record.joiner.with(|joiner| unsafe { *joiner });
                  match record.state.finish(|| unsafe { Thread::uncounted(early.unwrap().as_ref()) }) {",
        model: "scheduling::exit_against_join",
        finding: DATA_RACE,
    },
    Guard {
        purpose: "a carrier looks at the queues after it says that it sleeps",
        file: "scheduler/search.rs",
        step: "let may_sleep = match self.shared().backlog() {",
        without: "let may_sleep = match Backlog::None {",
        model: "scheduling::going_idle_against_a_thread_from_outside",
        finding: DEADLOCK,
    },
    Guard {
        purpose: "a fence separates queueing a thread from looking for sleepers",
        file: "scheduler/idle.rs",
        step: "fence(SeqCst); // Partners:",
        without: "//",
        model: "scheduling::going_idle_against_a_thread_from_a_busy_carrier",
        finding: DEADLOCK,
    },
    Guard {
        purpose: "a waiter that gives up leaves the queue",
        file: "wait_queue.rs",
        step: "self.take(self.find(ticket)?).map(|(_, data)| data)",
        without: "Some(unsafe { ptr::read(&self.entries[self.find(ticket)?].1.as_ref()?.1) })",
        model: "waiting::wake_against_timeout",
        finding: "a permit was lost",
    },
    Guard {
        purpose: "a fence separates an unlock from its look for waiters",
        file: "sync/raw_mutex.rs",
        step: "light_fence(); // Partner",
        without: "//",
        model: "locks::two_contenders",
        finding: DEADLOCK,
    },
    Guard {
        purpose: "a condvar's waiter queues before it unlocks",
        file: "sync/condvar.rs",
        step: "self.waiters.lock().push(waiting.caller, ());",
        without: "MutexGuard::unlocked(guard, || self.waiters.lock().push(waiting.caller, ()));",
        model: "waiting::notify_against_wait",
        finding: DEADLOCK,
    },
    Guard {
        purpose: "a semaphore's waiter that gives up serves those behind it",
        file: "sync/semaphore.rs",
        step: "if served.is_err() {",
        without: "if false {",
        model: "locks::a_writer_that_gives_up_lets_readers_in",
        finding: DEADLOCK,
    },
    Guard {
        purpose: "a woken sender wakes the next",
        file: "channel/state.rs",
        step: "self.waking_senders -= 1;\n        self.settle(wakes);",
        without: "self.waking_senders -= 1;",
        model: "channels::a_woken_sender_passes_the_room_on",
        finding: DEADLOCK,
    },
    Guard {
        purpose: "a select looks for a sender again as it queues",
        file: "channel/select.rs",
        step: "(!state.could_receive(&choice.selection))",
        without: "true",
        model: "selects::against_two_senders",
        finding: DEADLOCK,
    },
    Guard {
        purpose: "a child that is added to a cancelled scope is cancelled",
        file: "thread/scope.rs",
        step: "if roll.cancelled {",
        without: "if false {",
        model: "cancellation::against_a_scope_that_is_spawning",
        finding: DEADLOCK,
    },
];
