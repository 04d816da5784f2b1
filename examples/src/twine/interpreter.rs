//! Runs one thread's code while it is inside the world.
//!
//! All of the thread's state is in its [`Stack`], on the heap. For anything that needs the thread to
//! leave, the loop returns a [`Request`], so no native frame holds a pair while the collector runs.

use anyhow::{Context, Result, bail, ensure};
use pirn::vm::PollWord;

use super::Machine;
use super::compiler::{Builtin, Op};
use super::heap::Value;

const MAX_FRAMES: usize = 100_000;

#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub(super) function: usize,
    /// The next instruction.
    pub(super) next: usize,
    /// Where its arguments begin among the values.
    base: usize,
}

pub(super) struct Stack {
    /// Oldest first.
    pub(super) frames: Vec<Frame>,
    /// The thread's roots. Once it has ended, its result.
    pub(super) values: Vec<Value>,
}

/// Why the interpreter has stopped. Whoever serves a builtin pushes its result.
pub(super) enum Request {
    Poll,
    /// The instruction will be run again.
    MakeRoom,
    Spawn(usize),
    Print(i32),
    Join(i32),
    Signal(i32),
    Await(i32),
    Collect,
    End,
}

impl Stack {
    pub(super) fn new(function: usize, arguments: Vec<Value>) -> Self {
        let first = Frame {
            function,
            next: 0,
            base: 0,
        };
        Self {
            frames: vec![first],
            values: arguments,
        }
    }

    /// Removes the arguments of a call of `function`.
    pub(super) fn take_arguments(&mut self, machine: &Machine, function: usize) -> Vec<Value> {
        let arity = machine.program.functions[function].arity;
        self.values.split_off(self.values.len() - arity)
    }

    pub(super) fn run(&mut self, machine: &Machine, poll_word: PollWord) -> Result<Request> {
        let functions = &machine.program.functions;
        while let Some(frame) = self.frames.last_mut() {
            let (op, base) = (functions[frame.function].code[frame.next], frame.base);
            frame.next += 1;
            match op {
                Op::Number(number) => self.values.push(Value::Number(number)),
                Op::Nil => self.values.push(Value::Nil),
                Op::Parameter(index) => self.values.push(self.values[base + index]),
                Op::Discard => _ = self.pop(),
                Op::Jump(target) => frame.next = target,
                Op::JumpIfNil(target) => {
                    if self.values.pop() == Some(Value::Nil) {
                        frame.next = target;
                    }
                }
                Op::Call(function) | Op::TailCall(function) => {
                    let arity = functions[function].arity;
                    if matches!(op, Op::TailCall(_)) {
                        self.drop_frame(base, arity);
                    }
                    ensure!(self.frames.len() < MAX_FRAMES, "the stack is full");
                    self.frames.push(Frame {
                        function,
                        next: 0,
                        base: self.values.len() - arity,
                    });
                    // Every loop is a call, so this is the only place that has to poll.
                    if poll_word.is_raised() {
                        return Ok(Request::Poll);
                    }
                }
                Op::Return => self.drop_frame(base, 1),
                Op::Spawn(function) => return Ok(Request::Spawn(function)),
                Op::Builtin(builtin) => {
                    if let Some(request) = self.apply(machine, builtin)? {
                        return Ok(request);
                    }
                }
            }
        }
        Ok(Request::End)
    }

    /// Drops the youngest frame, and all but the last `kept` of its values.
    fn drop_frame(&mut self, base: usize, kept: usize) {
        self.frames.pop();
        self.values.drain(base..self.values.len() - kept);
    }

    fn apply(&mut self, machine: &Machine, builtin: Builtin) -> Result<Option<Request>> {
        let result = match builtin {
            Builtin::Add => self.arithmetic(i32::checked_add)?,
            Builtin::Subtract => self.arithmetic(i32::checked_sub)?,
            Builtin::Less => match (self.number()?, self.number()?) {
                (right, left) if left < right => Value::Number(1),
                _ => Value::Nil,
            },
            Builtin::Cons => {
                let fields = *self.values.last_chunk().expect("it has two arguments");
                let Some(pair) = machine.heap.cons(fields) else {
                    // The fields stay among the roots.
                    self.frames.last_mut().expect("it is running").next -= 1;
                    return Ok(Some(Request::MakeRoom));
                };
                self.values.truncate(self.values.len() - 2);
                pair
            }
            Builtin::Car => machine.heap.fields(self.pair()?)[0],
            Builtin::Cdr => machine.heap.fields(self.pair()?)[1],
            Builtin::Print => return Ok(Some(Request::Print(self.number()?))),
            Builtin::Join => return Ok(Some(Request::Join(self.number()?))),
            Builtin::Signal => return Ok(Some(Request::Signal(self.number()?))),
            Builtin::Await => return Ok(Some(Request::Await(self.number()?))),
            Builtin::Collect => return Ok(Some(Request::Collect)),
        };
        self.values.push(result);
        Ok(None)
    }

    fn arithmetic(&mut self, operation: fn(i32, i32) -> Option<i32>) -> Result<Value> {
        let (right, left) = (self.number()?, self.number()?);
        let result = operation(left, right).context("a number is too large")?;
        Ok(Value::Number(result))
    }

    pub(super) fn pop(&mut self) -> Value {
        self.values.pop().expect("the compiler pushed it")
    }

    fn number(&mut self) -> Result<i32> {
        match self.pop() {
            Value::Number(number) => Ok(number),
            other => bail!("{other:?} is not a number"),
        }
    }

    fn pair(&mut self) -> Result<usize> {
        match self.pop() {
            Value::Pair(pair) => Ok(pair),
            other => bail!("{other:?} is not a pair"),
        }
    }
}
