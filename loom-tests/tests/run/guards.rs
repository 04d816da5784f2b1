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
        model: "inspection::inspect_against_observed_transitions",
        finding: DATA_RACE,
    },
    Guard {
        purpose: "a running occupant is not evicted",
        file: BORROWING,
        step: "word.phase() != Phase::Running && !word.has(BORROWED)",
        without: "!word.has(BORROWED)",
        model: "run_stacks::eviction_against_mount",
        finding: DATA_RACE,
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
];
