//! Random scripts run on our continuations and on corosensei's, and must leave the same log.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

use corosensei::{Coroutine, CoroutineResult};
use pirn_continuation::{Continuation, Stack, Step};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::{OnDrop, STACK_SIZE, continuation};

#[derive(Clone, Debug)]
enum Action {
    Suspend(u32),
    Panic(u32),
    /// Runs the actions in a frame that has a destructor.
    Call(u32, Vec<Action>),
    /// Runs the actions, and catches their own panics.
    Catch(Vec<Action>),
    /// Makes a continuation of the actions, resumes it with each input until it ends, and drops it.
    Nest(Vec<Action>, Vec<u32>),
}

type Log = Rc<RefCell<Vec<(&'static str, u32)>>>;
type Body = Box<dyn FnOnce(&dyn Fn(u32) -> u32, u32) -> u32>;

trait Subject: 'static {
    fn new(body: Body) -> Self;
    fn step(&mut self, input: u32) -> Step<u32, u32>;
}

impl Subject for Continuation<u32, u32, u32> {
    fn new(body: Body) -> Self {
        continuation(|suspender, input| body(&|value| suspender.suspend(value), input))
    }

    fn step(&mut self, input: u32) -> Step<u32, u32> {
        self.resume(input)
    }
}

impl Subject for Coroutine<u32, u32, u32, Stack> {
    fn new(body: Body) -> Self {
        let stack = Stack::new(STACK_SIZE).unwrap();
        Self::with_stack(stack, |yielder, input| {
            body(&|value| yielder.suspend(value), input)
        })
    }

    fn step(&mut self, input: u32) -> Step<u32, u32> {
        match self.resume(input) {
            CoroutineResult::Yield(value) => Step::Suspended(value),
            CoroutineResult::Return(value) => Step::Returned(value),
        }
    }
}

fn perform<S: Subject>(actions: &[Action], suspend: &dyn Fn(u32) -> u32, log: &Log) {
    let note = |what, value| log.borrow_mut().push((what, value));
    for action in actions {
        match action {
            Action::Suspend(value) => note("resumed", suspend(*value)),
            Action::Panic(value) => panic::resume_unwind(Box::new(*value)),
            Action::Call(id, inner) => {
                let _frame = OnDrop(|| note("destructor", *id));
                perform::<S>(inner, suspend, log);
            }
            Action::Catch(inner) => {
                let run = AssertUnwindSafe(|| perform::<S>(inner, suspend, log));
                match panic::catch_unwind(run).map_err(|payload| payload.downcast()) {
                    Ok(()) => {}
                    Err(Ok(value)) => note("caught", *value),
                    Err(Err(dropped)) => panic::resume_unwind(dropped),
                }
            }
            Action::Nest(inner, inputs) => {
                let (inner, inner_log) = (inner.clone(), log.clone());
                let mut nested = S::new(Box::new(move |suspend, first| {
                    perform::<S>(&inner, suspend, &inner_log);
                    first
                }));
                for &input in inputs {
                    match nested.step(input) {
                        Step::Suspended(value) => note("passed on", suspend(value)),
                        Step::Returned(value) => {
                            note("returned", value);
                            break;
                        }
                    }
                }
            }
        }
    }
}

fn log_of<S: Subject>(script: &[Action], inputs: &[u32]) -> Vec<(&'static str, u32)> {
    let log = Log::default();
    let whole = Action::Catch(vec![Action::Nest(script.to_vec(), inputs.to_vec())]);
    perform::<S>(&[whole], &|value| value, &log);
    log.take()
}

fn actions() -> impl Strategy<Value = Vec<Action>> {
    let leaf = prop_oneof![
        8 => any::<u32>().prop_map(Action::Suspend),
        1 => any::<u32>().prop_map(Action::Panic),
    ];
    let action = leaf.prop_recursive(4, 40, 4, |inner| {
        let block = vec(inner, 0..5);
        prop_oneof![
            (any::<u32>(), block.clone()).prop_map(|(id, inner)| Action::Call(id, inner)),
            block.clone().prop_map(Action::Catch),
            (block, vec(any::<u32>(), 0..6)).prop_map(|(inner, ins)| Action::Nest(inner, ins)),
        ]
    });
    vec(action, 0..6)
}

proptest! {
    #![proptest_config(pirn_test_support::seeded(1000))]

    #[test]
    fn scripts_behave_as_on_corosensei(script in actions(), inputs in vec(any::<u32>(), 0..12)) {
        prop_assert_eq!(
            log_of::<Continuation<u32, u32, u32>>(&script, &inputs),
            log_of::<Coroutine<u32, u32, u32, Stack>>(&script, &inputs)
        );
    }
}
