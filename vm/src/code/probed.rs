//! The code that a debugger can stop in, and how a frame in progress changes over to it.
//!
//! A method runs without probes until a debugger needs them there, so one that is idle costs nothing.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use parking_lot::Mutex;
use pirn_classfile::Instruction as Bytecode;
use pirn_jvmti::host::Probes;

use super::blocks::{self, Mode, Origin};
use super::emit::Operand;
use super::{Code, Instruction, Op, UNTRANSLATED, all_plain};
use crate::debug::WAY_BACK;
use crate::thread::{Frame, Stack};

/// Changes only while the world is stopped.
static ALL_ARE_PROBED: AtomicBool = AtomicBool::new(false);

/// The probes that have lost their [`Mark::Field`]. Any mark changes only while this is locked.
static UNMARKED: Mutex<Vec<&'static Instruction>> = Mutex::new(Vec::new());

/// Why a probe stops every thread.
#[derive(Clone, Copy)]
pub(crate) enum Mark {
    Breakpoint = 1,
    /// Its bytecode uses a field, which is not known to be unwatched.
    Field = 2,
}

impl Instruction {
    pub(crate) fn has_mark(&self, mark: Mark) -> bool {
        self.data() & mark as u64 != 0
    }

    /// What this probe stops a thread for, if the thread has one of them.
    pub(crate) fn served(&self) -> Probes {
        Probes::from_bits_truncate(self.b as u8)
    }

    fn set_mark(&self, mark: Mark, is_set: bool) {
        let others = self.data() & !(mark as u64);
        self.replace(Op::Probe, others | if is_set { mark as u64 } else { 0 });
    }

    /// Takes this probe's [`Mark::Field`] away until [`mark_fields_again`], unless that may have come
    /// already, as `is_watched` tells.
    pub(crate) fn unmark_field(&'static self, is_watched: impl FnOnce() -> bool) {
        let mut unmarked = UNMARKED.lock();
        if self.has_mark(Mark::Field) && !is_watched() {
            self.set_mark(Mark::Field, false);
            unmarked.push(self);
        }
    }
}

/// A field has come to be watched.
pub(crate) fn mark_fields_again() {
    for probe in UNMARKED.lock().drain(..) {
        probe.set_mark(Mark::Field, true);
    }
}

/// Where a probe is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Probe {
    Bytecode,
    /// Before a method's first bytecode, with its monitor held.
    Entry,
    /// After a native method's body.
    NativeExit,
}

impl Probe {
    pub(crate) fn of(instruction: &Instruction) -> Self {
        [Self::Bytecode, Self::Entry, Self::NativeExit][usize::from(instruction.a)]
    }
}

/// What plain code knows of its probed twin.
#[derive(Default)]
pub(super) struct Probing {
    twin: OnceLock<Box<Twin>>,
    /// Changes only while the world is stopped.
    has_breakpoints: AtomicBool,
    breakpoints: AtomicU32,
}

struct Twin {
    code: &'static Code,
    /// Of the plain code, and then of the probed code. The two list the same bytecodes in one order.
    origins: [Vec<Origin>; 2],
}

/// Makes each later call of any method run its probed code, or ends that. The world is stopped.
pub(crate) fn set_all_probed(are_probed: bool) {
    if ALL_ARE_PROBED.swap(are_probed, Relaxed) != are_probed {
        all_plain().for_each(|code| code.method.entry.set(&UNTRANSLATED));
    }
}

impl Code {
    /// This plain code, or its twin if a debugger needs that.
    pub(super) fn as_wanted(&'static self) -> &'static Self {
        if self.needs_probes() {
            self.twin().code
        } else {
            self
        }
    }

    pub(crate) fn needs_probes(&self) -> bool {
        ALL_ARE_PROBED.load(Relaxed) || self.has_breakpoints()
    }

    pub(crate) fn has_breakpoints(&self) -> bool {
        self.probing.has_breakpoints.load(Relaxed)
    }

    pub(super) fn made_twin(&self) -> Option<&'static Self> {
        self.probing.twin.get().map(|twin| twin.code)
    }

    fn twin(&self) -> &Twin {
        self.probing.twin.get_or_init(|| {
            let translate = |mode: Mode| {
                blocks::translate(self.method, mode).expect("it has been translated before")
            };
            let ((_, plain), (mut code, probed)) =
                (translate(Mode::Listed), translate(Mode::Probed));
            code.assign_probes();
            for (own, twin) in plain.iter().zip(&probed) {
                let first = self.instructions.get(own.index);
                // A bytecode with no instruction shares its index with the next.
                if first.is_some_and(|it| it.fetch().0 == Op::Count)
                    && self.sites[own.index].bci == own.label.bci
                    && code.instructions[twin.index].fetch().0 == Op::Probe
                {
                    code.instructions[twin.index].b |= u16::from(WAY_BACK);
                }
            }
            Box::new(Twin {
                code: code.publish(),
                origins: [plain, probed],
            })
        })
    }

    /// Says what each probe of this new twin is for.
    fn assign_probes(&mut self) {
        let bytes = self.method.bytecode().map_or(&[][..], |code| code.bytes);
        for (instruction, site) in self.instructions.iter_mut().zip(&self.sites) {
            if instruction.fetch().0 != Op::Probe {
                continue;
            }
            let served = match Probe::of(instruction) {
                Probe::Entry => Probes::ENTRIES,
                Probe::NativeExit => Probes::EXITS,
                Probe::Bytecode => match Bytecode::decode(bytes, site.bci.into()).map(|it| it.0) {
                    Some(Bytecode::Return(_)) => {
                        Probes::STEPS | Probes::EXITS | Probes::MARKED_EXITS
                    }
                    Some(
                        Bytecode::GetField(_)
                        | Bytecode::GetStatic(_)
                        | Bytecode::PutField(_)
                        | Bytecode::PutStatic(_),
                    ) => {
                        instruction.set_mark(Mark::Field, true);
                        Probes::STEPS
                    }
                    _ => Probes::STEPS,
                },
            };
            instruction.b = served.bits().into();
        }
    }

    /// Marks a breakpoint in this plain code's twin, or takes one away. Returns whether it is the
    /// first to come or the last to go, which calls for [`set_has_breakpoints`](Self::set_has_breakpoints).
    pub(crate) fn mark_breakpoint(&self, bci: u16, is_set: bool) -> bool {
        let probed = self.twin().code;
        let _marks = UNMARKED.lock();
        // A subroutine has a copy for each of its calls.
        for (instruction, site) in probed.instructions.iter().zip(&probed.sites) {
            if site.bci == bci
                && instruction.fetch().0 == Op::Probe
                && Probe::of(instruction) == Probe::Bytecode
            {
                instruction.set_mark(Mark::Breakpoint, is_set);
            }
        }
        if is_set {
            self.probing.breakpoints.fetch_add(1, Relaxed) == 0
        } else {
            self.probing.breakpoints.fetch_sub(1, Relaxed) == 1
        }
    }

    /// This is plain code, and the world is stopped. Frames in progress are the caller's to see to.
    pub(crate) fn set_has_breakpoints(&self, has_any: bool) {
        self.probing.has_breakpoints.store(has_any, Relaxed);
        self.method.entry.set(&UNTRANSLATED);
    }

    /// The index in the twin of the instruction that does what this one is to do, and the operands
    /// that must be put in place for it.
    fn counterpart(&self, index: usize) -> (usize, &[Operand]) {
        let Twin {
            code,
            origins: [plain, probed],
        } = self.twin();
        let bci = self.sites[index].bci;
        let begun = plain.partition_point(|origin| origin.index <= index);
        // A fused comparison has the bci of an earlier bytecode than the last that has begun.
        let Some(origin) = plain[..begun]
            .iter()
            .rposition(|origin| origin.label.bci == bci)
        else {
            // It is a monitor's entry, or the method is native. Only probes are added among those.
            let others = code
                .instructions
                .iter()
                .enumerate()
                .filter(|(_, other)| other.fetch().0 != Op::Probe);
            return (
                others
                    .map(|(place, _)| place)
                    .nth(index)
                    .expect("the twin has it too"),
                &[],
            );
        };
        let first = probed[origin].index;
        let is_probe = code.instructions[first].fetch().0 == Op::Probe;
        let first = first + usize::from(is_probe);
        // An exploration's step comes next, which may have been found to be none.
        let is_step = |at: &Instruction| matches!(at.fetch().0, Op::Step | Op::Nop);
        let is_past = is_step(&code.instructions[first]) && !is_step(&self.instructions[index]);
        (first + usize::from(is_past), &plain[origin].operands)
    }
}

impl Stack {
    /// Changes the caller's youngest frame back to `plain` code.
    ///
    /// # Safety
    ///
    /// It is in that code's twin, at a probe that serves [`WAY_BACK`].
    pub(crate) unsafe fn remove_probes(&self, plain: &'static Code) {
        let (frame, Twin { code, origins }) = (self.youngest(), plain.twin());
        let index = code.index_of(frame.at);
        // The block that runs into this one has left an origin here too, before the probe's own.
        let origin = origins[1].partition_point(|origin| origin.index <= index) - 1;
        let frame = Frame {
            at: &plain.instructions[origins[0][origin].index],
            code: plain.id,
            ..frame
        };
        // SAFETY: at the start of a loop, both have every operand in place.
        unsafe { self.replace(self.depth(), frame) };
    }

    /// Changes the frame at `depth` over to probed code. The thread is the caller, or is held outside
    /// the world.
    ///
    /// A frame is always before an instruction or within one that has written nothing yet, and
    /// whatever it is waiting for reads the frame again afterwards.
    pub(crate) fn add_probes(&self, depth: u32) {
        let frame = self.frame(depth);
        let Some(code) = frame.code().filter(|code| !code.is_probed) else {
            return;
        };
        let (probed, (index, operands)) =
            (code.twin().code, code.counterpart(code.index_of(frame.at)));
        // Only operands that are not in place need to know it, and finding it takes a walk.
        let is_due = operands.iter().any(|&operand| operand != Operand::InPlace);
        let callee_base = if is_due { self.callee_base(depth) } else { 0 };
        let slot = |index: u16| self.slot(frame.base + u32::from(index));
        // SAFETY: the slots are the frame's, and each gets what its bytecode would have there.
        unsafe {
            for (place, &operand) in (code.locals..).zip(operands) {
                match operand {
                    _ if frame.base + u32::from(place) >= callee_base => break,
                    Operand::InPlace => {}
                    Operand::Slot(from) => slot(place).write(slot(from).read()),
                    Operand::Word(bits) => slot(place).write(bits as u32),
                    Operand::Null => slot(place).write(0),
                }
            }
            self.replace(
                depth,
                Frame {
                    at: &probed.instructions[index],
                    code: probed.id,
                    ..frame
                },
            );
        }
    }
}
