//! The code that a debugger can stop in, and how a frame in progress changes over to it.
//!
//! A method runs without probes until a debugger needs them there, so one that is idle costs nothing.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::blocks::{self, Mode, Origin};
use super::emit::Operand;
use super::{CODES, Code, Instruction, Op, UNTRANSLATED};
use crate::thread::{Frame, Stack};

/// Changes only while the world is stopped.
static ALL_ARE_PROBED: AtomicBool = AtomicBool::new(false);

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
}

struct Twin {
    code: &'static Code,
    /// Of the plain code, and then of the probed code. The two list the same bytecodes in one order.
    origins: [Vec<Origin>; 2],
}

/// Makes each later call of any method run its probed code, or ends that. The world is stopped.
pub(crate) fn set_all_probed(are_probed: bool) {
    if ALL_ARE_PROBED.swap(are_probed, Relaxed) != are_probed {
        CODES
            .iter()
            .for_each(|(_, code)| code.method.entry.set(&UNTRANSLATED));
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

    fn twin(&self) -> &Twin {
        self.probing.twin.get_or_init(|| {
            let translate = |mode: Mode| {
                blocks::translate(self.method, mode).expect("it has been translated before")
            };
            let ((_, plain), (code, probed)) = (translate(Mode::Listed), translate(Mode::Probed));
            Box::new(Twin {
                code: code.publish(),
                origins: [plain, probed],
            })
        })
    }

    /// This is plain code, and the world is stopped. Frames in progress are the caller's to see to.
    pub(crate) fn set_breakpoints(&self, bcis: &[u16]) {
        let probed = self.twin().code;
        for (instruction, site) in probed.instructions.iter().zip(&probed.sites) {
            if instruction.fetch().0 == Op::Probe && Probe::of(instruction) == Probe::Bytecode {
                instruction.replace(Op::Probe, bcis.contains(&site.bci).into());
            }
        }
        self.probing
            .has_breakpoints
            .store(!bcis.is_empty(), Relaxed);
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
