//! twine: a small Lisp whose threads are pirn's, built on the public API alone.
//!
//! | File | Job |
//! |---|---|
//! | `compiler` | source text to stack code |
//! | `interpreter` | runs one thread's code, inside the world |
//! | `threads` | all that a thread does outside: waiting, printing and collecting |
//! | `heap` | pairs, and the collector that moves them |
//! | `agents` | shows the threads and their frames to JVMTI agents |
//!
//! `docs/embedding.md` describes the language, and walks through these.

mod agents;
mod compiler;
mod heap;
mod interpreter;
mod threads;

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use pirn::sync::Semaphore;
use pirn::vm::World;
use pirn::{Runtime, RuntimeBuilder, Thread};

pub use agents::Agents;
use compiler::Program;
pub use heap::Collections;
use heap::Heap;
use interpreter::Stack;

/// How many semaphores a program has.
const SEMAPHORES: usize = 8;

/// The VM's data for one thread. While the thread lives, the world decides who may have its stack, so
/// nobody waits for this lock. It spares the example an `UnsafeCell`.
struct Fibre(Mutex<Stack>);

impl Fibre {
    /// For the guest while it is inside, for whoever has stopped it, and for its joiner.
    fn stack(&self) -> MutexGuard<'_, Stack> {
        self.0.lock().expect("no holder panics")
    }
}

type Guest = pirn::vm::Guest<Fibre>;

/// One program, with its heap and its threads.
pub struct Machine {
    program: Program,
    world: World<Fibre>,
    heap: Heap,
    semaphores: [Semaphore; SEMAPHORES],
    /// The threads that have begun and not ended.
    running: Mutex<HashMap<Thread, Arc<Guest>>>,
    output: Mutex<Box<dyn Write + Send>>,
}

impl Machine {
    /// Compiles `source`, which will print to `output`. A world is static, so the machine is leaked.
    ///
    /// # Errors
    ///
    /// If the source is not a twine program.
    pub fn new(source: &str, output: impl Write + Send + 'static) -> Result<&'static Self> {
        Ok(Box::leak(Box::new(Self {
            program: Program::compile(source)?,
            world: World::new(),
            heap: Heap::new(),
            semaphores: [const { Semaphore::new(0) }; SEMAPHORES],
            running: Mutex::default(),
            output: Mutex::new(Box::new(output)),
        })))
    }

    /// Starts a runtime whose threads migrate and share run stacks.
    ///
    /// # Errors
    ///
    /// If the runtime cannot be built.
    ///
    /// # Safety
    ///
    /// Only machines run on it, or other code that keeps the contracts of both switches.
    pub unsafe fn runtime(builder: RuntimeBuilder) -> io::Result<Runtime> {
        // SAFETY: a twine thread holds no lock or thread-local when it waits, and lends no local.
        unsafe { builder.migrate(true).compact_stacks(true) }.build()
    }

    /// Runs `main` to its end. The threads that it has not joined go on until the runtime stops.
    ///
    /// # Errors
    ///
    /// If `main` fails, or a thread that it joins does.
    pub fn run(&'static self, runtime: &Runtime) -> Result<()> {
        let main = self.start(&runtime.handle(), self.program.main, Vec::new())?;
        main.wait().map(drop)
    }

    /// What the collector has done so far.
    pub fn collections(&self) -> Collections {
        self.heap.collections()
    }

    fn running(&self) -> MutexGuard<'_, HashMap<Thread, Arc<Guest>>> {
        self.running.lock().expect("no holder panics")
    }
}
