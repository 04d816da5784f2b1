//! Takes the classes, modules and loaders that have died out of the tables.

use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashSet;

use super::{BY_SHAPE, Module, constraints};
use crate::jvmti::classes::system::VERBOSE_CLASS;
use crate::prelude::*;

static UNLOADED: AtomicUsize = AtomicUsize::new(0);

/// How many classes that had a file have been unloaded.
pub(crate) fn unloaded_count() -> usize {
    UNLOADED.load(Relaxed)
}

/// `shapes` are all those of the dead. The world is stopped.
pub(crate) fn forget_dead(shapes: &[u32]) {
    let mut parents = FxHashSet::default();
    for class in shapes.iter().filter_map(|&it| Class::with_own_shape(it)) {
        if let Some(parent) = class.superclass().filter(|it| parents.insert(it.shape)) {
            parent.subclasses.lock().retain(|it| !it.owner.is_dead());
        }
        if class.file().is_some() {
            UNLOADED.fetch_add(1, Relaxed);
            if VERBOSE_CLASS.load(Relaxed) {
                say!("[class,unload] {class}");
            }
        }
    }
    for &shape in shapes {
        BY_SHAPE[shape as usize].store(ptr::null_mut(), Relaxed);
    }
    constraints::forget_dead();
    Module::forget_dead();
}
