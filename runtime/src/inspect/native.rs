//! The built-in frame source: real native frames, found with the unwind tables.
//!
//! ```text
//!  a parked thread                       its carrier, while it runs
//!  hidden    pirn::park, in the switch   hidden    Carrier::carry, in the switch
//!  visible   the thread's own calls      visible   Carrier::run
//!  visible   thread_main                 visible   ... down to the OS thread's start
//!  hidden    the continuation's entry
//! ```
//!
//! Frames are told apart by the linker section that their code is in, never by name, so it works
//! without symbols and whatever the compiler has inlined.

use std::fmt;

use pirn_continuation::{Frame, StackImage, WalkEnd};

use super::symbol::HOW_TO_GET_LINES;
use super::{FrameSource, StackView, Symbol, Visibility};
use crate::Thread;
use crate::scheduler::is_errand_main;
use crate::thread::is_thread_main;

/// Enough for most stacks to be walked with one allocation.
const USUAL_DEPTH: usize = 60;

unsafe extern "C" {
    // The linker defines these for a section whose name is a C identifier.
    static __start_pirn_transition: u8;
    static __stop_pirn_transition: u8;
}

fn is_transition(address: usize) -> bool {
    let section = &raw const __start_pirn_transition..&raw const __stop_pirn_transition;
    (section.start.addr()..section.end.addr()).contains(&address)
}

/// One native call. Functions that were inlined into it are part of its [`Symbol`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NativeFrame(Frame);

impl NativeFrame {
    /// An address in the call that the frame is making, or in the instruction that was interrupted.
    #[inline]
    pub fn address(&self) -> usize {
        self.0.address
    }

    /// The address at which the frame's function starts.
    #[inline]
    pub fn function(&self) -> usize {
        self.0.function
    }

    /// The function, file and line.
    pub fn symbol(&self) -> Symbol {
        Symbol::at(self.address())
    }
}

/// The [`FrameSource`] of [`Inspector::stack`](super::Inspector::stack).
#[derive(Clone, Copy, Debug, Default)]
pub struct NativeFrames;

impl FrameSource for NativeFrames {
    type Frame = NativeFrame;

    fn walk(&self, _: &Thread, stack: &StackImage<'_>, view: &mut StackView<NativeFrame>) {
        let mut frames = Vec::with_capacity(USUAL_DEPTH);
        let end = match stack.walk(&mut frames) {
            WalkEnd::Entry => frames
                .iter()
                .rposition(|frame| is_thread_main(frame.address))
                .or_else(|| {
                    // The frames below foreign code may be copied out at any moment.
                    let main = |frame: &Frame| is_errand_main(frame.function);
                    let main = frames.iter().rposition(main);
                    main.inspect(|_| view.mark_truncated())
                })
                .map_or(0, |main| main + 1),
            WalkEnd::Root => frames.len(),
            WalkEnd::Lost => {
                view.mark_truncated();
                frames.len()
            }
        };
        let start = frames[..end]
            .iter()
            .rposition(|frame| is_transition(frame.address))
            .map_or(0, |last| last + 1);
        view.reserve(end - start, frames.len() - (end - start));
        for (depth, frame) in frames.into_iter().enumerate() {
            let visible = (start..end).contains(&depth);
            view.push(
                NativeFrame(frame),
                if visible {
                    Visibility::Visible
                } else {
                    Visibility::Hidden
                },
            );
        }
    }
}

/// Writes the visible frames in the form of a backtrace.
impl fmt::Display for StackView<NativeFrame> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let symbols: Vec<_> = self.frames().iter().map(NativeFrame::symbol).collect();
        for (depth, (frame, symbol)) in self.frames().iter().zip(&symbols).enumerate() {
            for inlined in &symbol.inlined {
                writeln!(formatter, "      {inlined} (inlined)")?;
            }
            match symbol.name {
                Some(_) => writeln!(formatter, "{depth:4}: {symbol}")?,
                None => writeln!(formatter, "{depth:4}: {:#x}", frame.address())?,
            }
        }
        if self.is_truncated() {
            writeln!(formatter, "      (older frames could not be found)")?;
        }
        if !symbols.is_empty() && symbols.iter().all(|symbol| symbol.line.is_none()) {
            writeln!(formatter, "{HOW_TO_GET_LINES}")?;
        }
        Ok(())
    }
}
