//! Local and global references to threads.
//!
//! A handle is a key of a lock-free slab, with its kind in the low bits. So following one takes no
//! lock and no hashing, and the generation in the key gives a stale one away. Each attached thread
//! has a stack of frames, which record the local references to free.

use std::hash::Hash;
use std::ptr;

use dashmap::DashMap;
use jni_sys::{jobject, jobjectRefType};
use sharded_slab::Slab;
use smallvec::SmallVec;

use crate::{Error, Result};

const KIND_BITS: usize = 2;
const LOCAL: usize = jobjectRefType::JNILocalRefType as usize;
const GLOBAL: usize = jobjectRefType::JNIGlobalRefType as usize;

struct HandleLayout;

impl sharded_slab::Config for HandleLayout {
    const RESERVED_BITS: usize = KIND_BITS;
    // Half a billion references for each OS thread, which leaves more bits for the generation.
    const MAX_PAGES: usize = 24;
}

#[derive(Clone, Copy, PartialEq)]
enum Opener {
    /// `AttachCurrentThread`.
    Attachment,
    /// The host, around a call of an agent's code.
    Call,
    /// `PushLocalFrame`.
    Agent,
}

struct Frame {
    opener: Opener,
    handles: SmallVec<[usize; 4]>,
}

/// The frames of one thread, oldest first. The inline room makes a plain event allocate nothing.
type Frames = SmallVec<[Frame; 1]>;

pub(super) struct References<T> {
    targets: Slab<T, HandleLayout>,
    /// Only attached threads have an entry.
    frames: DashMap<T, Frames>,
}

/// Frees the local references of a call when it is dropped, in whatever frames the agent left open.
pub(super) struct CallFrame<'references, T: Clone + Eq + Hash> {
    references: &'references References<T>,
    owner: T,
    depth: usize,
}

impl<T: Clone + Eq + Hash> Drop for CallFrame<'_, T> {
    fn drop(&mut self) {
        self.references.close(&self.owner, |_| Some(self.depth));
    }
}

impl<T: Clone + Eq + Hash> References<T> {
    pub(super) fn new() -> Self {
        Self {
            targets: Slab::new_with_config(),
            frames: DashMap::new(),
        }
    }

    pub(super) fn get(&self, handle: jobject) -> Option<T> {
        let known_kind = matches!(kind(handle), LOCAL | GLOBAL);
        known_kind
            .then(|| self.targets.get(handle.addr() >> KIND_BITS))?
            .as_deref()
            .cloned()
    }

    pub(super) fn kind(&self, handle: jobject) -> jobjectRefType {
        match self.get(handle).map(|_| kind(handle)) {
            Some(LOCAL) => jobjectRefType::JNILocalRefType,
            Some(_) => jobjectRefType::JNIGlobalRefType,
            None => jobjectRefType::JNIInvalidRefType,
        }
    }

    pub(super) fn new_global(&self, target: T) -> Result<jobject> {
        self.insert(target, GLOBAL)
    }

    pub(super) fn delete_global(&self, handle: jobject) {
        if kind(handle) == GLOBAL {
            self.remove(handle.addr());
        }
    }

    pub(super) fn new_local(&self, owner: &T, target: T) -> Result<jobject> {
        let mut frames = self.frames.get_mut(owner);
        let frame = frames
            .as_mut()
            .and_then(|it| it.last_mut())
            .ok_or(Error::UNATTACHED_THREAD)?;
        let handle = self.insert(target, LOCAL)?;
        frame.handles.push(handle.addr());
        Ok(handle)
    }

    pub(super) fn delete_local(&self, owner: &T, handle: jobject) {
        let Some(mut frames) = self.frames.get_mut(owner) else {
            return;
        };
        // The newest references are the likeliest to go.
        for Frame { handles, .. } in frames.iter_mut().rev() {
            if let Some(index) = handles.iter().rposition(|&other| other == handle.addr()) {
                return self.remove(handles.swap_remove(index));
            }
        }
    }

    pub(super) fn is_attached(&self, owner: &T) -> bool {
        self.frames.contains_key(owner)
    }

    pub(super) fn attach(&self, owner: T) {
        if !self.is_attached(&owner) {
            self.open(owner, Opener::Attachment);
        }
    }

    /// Fails, and returns false, in the middle of a call from the host.
    pub(super) fn detach(&self, owner: &T) -> bool {
        let in_call = |frames: &Frames| frames.iter().any(|frame| frame.opener == Opener::Call);
        self.close(owner, |frames| (!in_call(frames)).then_some(0));
        !self.is_attached(owner)
    }

    pub(super) fn enter_call(&self, owner: T) -> CallFrame<'_, T> {
        CallFrame {
            references: self,
            depth: self.open(owner.clone(), Opener::Call),
            owner,
        }
    }

    /// Fails, and returns false, if the thread is not attached.
    pub(super) fn push_frame(&self, owner: T) -> bool {
        self.is_attached(&owner)
            .then(|| self.open(owner, Opener::Agent))
            .is_some()
    }

    /// Does nothing unless the agent pushed the newest frame.
    pub(super) fn pop_frame(&self, owner: &T) {
        self.close(owner, |frames| {
            (frames.last()?.opener == Opener::Agent).then(|| frames.len() - 1)
        });
    }

    /// Returns how many frames are under the new one.
    fn open(&self, owner: T, opener: Opener) -> usize {
        let mut frames = self.frames.entry(owner).or_default();
        frames.push(Frame {
            opener,
            handles: SmallVec::new(),
        });
        frames.len() - 1
    }

    /// Closes the frames from the depth that `from` picks, if it picks one.
    fn close(&self, owner: &T, from: impl FnOnce(&Frames) -> Option<usize>) {
        self.frames.remove_if_mut(owner, |_, frames| {
            if let Some(depth) = from(frames) {
                frames
                    .drain(depth..)
                    .flat_map(|it| it.handles)
                    .for_each(|it| self.remove(it));
            }
            frames.is_empty()
        });
    }

    // The slab finds its shard through a thread-local. Inlined, these two could keep that address
    // across a call in which a virtual thread moves to another carrier.

    #[inline(never)]
    fn insert(&self, target: T, kind: usize) -> Result<jobject> {
        let key = self.targets.insert(target).ok_or(Error::OUT_OF_MEMORY)?;
        Ok(ptr::without_provenance_mut(key << KIND_BITS | kind))
    }

    #[inline(never)]
    fn remove(&self, handle: usize) {
        self.targets.remove(handle >> KIND_BITS);
    }
}

fn kind(handle: jobject) -> usize {
    handle.addr() & ((1 << KIND_BITS) - 1)
}
