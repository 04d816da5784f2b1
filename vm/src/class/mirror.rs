//! The `java.lang.Class` of each class. It also holds the static fields, and never moves.

use std::sync::atomic::AtomicU32;

use super::layout::Layout;
use super::{CLASS, Form};
use crate::prelude::*;

const MIRROR: &str = "java/lang/Class";
static REPRESENTS: KnownField<i64> = KnownField::new(MIRROR, "pirn class");
static LOADER: KnownField<Reference> = KnownField::new(MIRROR, "classLoader");
static MODULE: KnownField<Reference> = KnownField::new(MIRROR, "module");
static COMPONENT: KnownField<Reference> = KnownField::new(MIRROR, "componentType");
static MODIFIERS: KnownField<u16> = KnownField::new(MIRROR, "modifiers");
static IS_PRIMITIVE: KnownField<u8> = KnownField::new(MIRROR, "primitive");
static NAME: KnownField<Reference> = KnownField::new(MIRROR, "name");
pub(super) static DOMAIN: KnownField<Reference> = KnownField::new(MIRROR, "protectionDomain");
pub(super) static CLASS_DATA: KnownField<Reference> = KnownField::new(MIRROR, "classData");

impl Class {
    /// The class that a `java.lang.Class` stands for.
    #[inline]
    pub(crate) fn of_mirror(mirror: impl Object) -> &'static Self {
        // SAFETY: `make_mirror` stores a class.
        unsafe { REPRESENTS.pointer(mirror) }.expect("only the VM makes mirrors")
    }

    /// A handle that lasts as long as the class, and does not keep it alive. Making the mirror moves no object.
    #[inline]
    pub(crate) fn mirror(&'static self) -> Ref {
        let slot = self.mirror.get().unwrap_or_else(|| self.make_mirror());
        // SAFETY: the slot is never written, and its object neither moves nor dies before it.
        unsafe { Ref::from_slot(slot.as_ptr()) }.expect("it has been made")
    }

    pub(crate) fn has_mirror(&self) -> bool {
        self.mirror.get().is_some()
    }

    #[cold]
    fn make_mirror(&'static self) -> &'static AtomicU32 {
        let (thread, class) = (JavaThread::current(), CLASS.get());
        let component = self.component().map(Self::mirror);
        self.mirror.get_or_init(|| {
            let (shape, size) = self.mirror_shape_and_size(class);
            let mirror = self.owner.new_unmoved(shape, size);
            if !self.owner.is_permanent() {
                self.owner.keep(mirror);
            }
            REPRESENTS.set_pointer(mirror, self);
            LOADER.set(thread, mirror, self.loader.object());
            MODULE.set(thread, mirror, self.module.object());
            COMPONENT.set(thread, mirror, component);
            MODIFIERS.set(mirror, self.modifiers().bits());
            IS_PRIMITIVE.set(mirror, matches!(self.form, Form::Primitive(_)).into());
            AtomicU32::new(mirror.bits())
        })
    }

    /// `class` is `Class`. It is by its shape that a mirror keeps its owner alive.
    fn mirror_shape_and_size(&self, class: &'static Self) -> (u32, u32) {
        let register = |layout: &Layout| {
            let shape = self.owner.new_shape(layout.shape());
            class.register_shape(shape);
            shape
        };
        if self.fields.iter().any(Field::is_static) || !self.stays_with_loader() {
            let layout = class.layout.with_statics(&self.fields);
            (register(&layout), layout.size())
        } else if self.owner.is_permanent() {
            (class.shape, class.instance_size)
        } else {
            let shape = self
                .loader
                .mirror_shape
                .get_or_init(|| register(&class.layout));
            (*shape, class.instance_size)
        }
    }

    /// Completes a mirror that was made before its module had an object.
    pub(super) fn update_module(&'static self, thread: &JavaThread) {
        if self.has_mirror() {
            MODULE.set(thread, self.mirror(), self.module.object());
        }
    }

    /// What `Class.getModifiers` gives: for a member class, those of its declaration.
    pub(crate) fn modifiers(&self) -> Flags {
        *self.modifiers.get_or_init(|| self.read_modifiers())
    }

    fn read_modifiers(&self) -> Flags {
        let Some(file) = self.file() else {
            let visibility = Flags::PUBLIC | Flags::PROTECTED | Flags::PRIVATE;
            let own = self
                .component()
                .map_or(Flags::PUBLIC, |of| of.modifiers() & visibility);
            return own | Flags::ABSTRACT | Flags::FINAL;
        };
        let mut entries = file.inner_classes().into_iter();
        let own = entries.find(|entry| file.pool.class_name(entry.inner) == file.name);
        own.map_or(self.flags, |entry| entry.flags) - Flags::SUPER - Flags::MODULE
    }

    /// What `Class.getName` gives.
    pub(crate) fn name_string(&'static self, thread: &JavaThread) -> Result<Ref> {
        if let Some(name) = NAME.get(thread, self.mirror()) {
            return Ok(name);
        }
        let name = string::intern_name(thread, Name(&self.binary_name()))?;
        NAME.set(thread, self.mirror(), Some(name));
        Ok(name)
    }
}
