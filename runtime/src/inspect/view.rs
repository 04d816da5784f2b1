//! The one view of a stack.

use pirn_continuation::StackImage;

use crate::Thread;

/// Whether a frame is shown, or is part of a mount or an unmount.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Visibility {
    /// It is the program's own.
    Visible,
    /// It is a transition frame.
    Hidden,
}

/// Finds the frames on a stack. A VM implements this for its own frames.
pub trait FrameSource {
    /// What is known of one frame.
    type Frame;

    /// Pushes each frame of `thread` onto `view`, youngest first.
    ///
    /// `stack` may be a copy, so it must be read only through its own methods. The thread may be
    /// kept from running until this returns. The call is pinned, and must not inspect any thread.
    fn walk(&self, thread: &Thread, stack: &StackImage<'_>, view: &mut StackView<Self::Frame>);
}

/// A thread's frames at one instant, youngest first.
///
/// This is the only place where transition frames are filtered out. A count, a window and a frame at
/// some depth all index [`frames`](Self::frames), and so cannot disagree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackView<Frame> {
    visible: Vec<Frame>,
    /// Each with the number of visible frames that are younger.
    hidden: Vec<(usize, Frame)>,
    truncated: bool,
}

impl<Frame> StackView<Frame> {
    /// Makes room for more frames of each kind.
    pub fn reserve(&mut self, visible: usize, hidden: usize) {
        self.visible.reserve(visible);
        self.hidden.reserve(hidden);
    }

    /// Adds a frame that is older than the others.
    #[inline]
    pub fn push(&mut self, frame: Frame, visibility: Visibility) {
        match visibility {
            Visibility::Visible => self.visible.push(frame),
            Visibility::Hidden => self.hidden.push((self.visible.len(), frame)),
        }
    }

    /// Notes that there are older frames, which could not be found.
    pub fn mark_truncated(&mut self) {
        self.truncated = true;
    }

    /// Whether the walk lost its way, as it may in code that has no unwind information.
    pub fn is_truncated(&self) -> bool {
        self.truncated
    }

    /// The visible frames.
    #[inline]
    pub fn frames(&self) -> &[Frame] {
        &self.visible
    }

    /// Every frame, as it lies on the stack.
    pub fn raw(&self) -> impl Iterator<Item = (&Frame, Visibility)> {
        let (mut hidden, mut depth) = (self.hidden.iter().peekable(), 0);
        std::iter::from_fn(move || {
            if let Some((_, frame)) = hidden.next_if(|(younger, _)| *younger == depth) {
                return Some((frame, Visibility::Hidden));
            }
            depth += 1;
            Some((self.visible.get(depth - 1)?, Visibility::Visible))
        })
    }
}

impl<Frame> Default for StackView<Frame> {
    fn default() -> Self {
        Self {
            visible: Vec::new(),
            hidden: Vec::new(),
            truncated: false,
        }
    }
}

impl<Frame> FromIterator<(Frame, Visibility)> for StackView<Frame> {
    fn from_iter<Frames: IntoIterator<Item = (Frame, Visibility)>>(frames: Frames) -> Self {
        let mut view = Self::default();
        frames
            .into_iter()
            .for_each(|(frame, visibility)| view.push(frame, visibility));
        view
    }
}
