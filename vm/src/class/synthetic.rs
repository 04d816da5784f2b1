//! The classes that have no file: primitives and arrays.

use std::sync::OnceLock;

use pirn_heap::Shape;

use super::layout::Layout;
use super::{Form, Loader, Module, OBJECT};
use crate::object::size_shift;
use crate::prelude::*;

pub(crate) const MAX_DIMENSIONS: usize = 255;

static ARRAY_INTERFACES: [KnownClass; 2] = [
    KnownClass::new("java/lang/Cloneable"),
    KnownClass::new("java/io/Serializable"),
];

impl Class {
    /// The class of a primitive type, or of `void`.
    #[inline]
    pub(crate) fn primitive(kind: Kind) -> &'static Self {
        static PRIMITIVES: [OnceLock<&Class>; Kind::Void as usize + 1] =
            [const { OnceLock::new() }; _];
        PRIMITIVES[kind as usize].get_or_init(|| {
            assert!(kind != Kind::Reference);
            let (name, form) = (kind.name().into(), Form::Primitive(kind));
            let class = Self::outline(
                name,
                form,
                Loader::boot(),
                Module::base(),
                None,
                Box::default(),
            );
            class.finish_synthetic(Flags::PUBLIC, Layout::empty().shape())
        })
    }

    /// The class of arrays of this type. Making it moves no object.
    #[inline]
    pub(crate) fn array_class(&'static self) -> &'static Self {
        self.array_class
            .get()
            .copied()
            .unwrap_or_else(|| self.make_array_class())
    }

    /// As [`array_class`](Self::array_class), for a type that Java code has named.
    pub(crate) fn checked_array_class(&'static self, thread: &JavaThread) -> Result<&'static Self> {
        if self.name.iter().take_while(|&&byte| byte == b'[').count() >= MAX_DIMENSIONS {
            return Err(thread.throw(
                Exception::IllegalArgument,
                "Array type has too many dimensions",
            ));
        }
        Ok(self.array_class())
    }

    #[cold]
    fn make_array_class(&'static self) -> &'static Self {
        let (object, interfaces) = (
            OBJECT.get(),
            ARRAY_INTERFACES.iter().map(KnownClass::get).collect(),
        );
        self.array_class.get_or_init(|| {
            let name = Name(
                self.owner
                    .own([&b"["[..], &self.descriptor()].concat())
                    .as_slice(),
            );
            let form = Form::Array { component: self };
            let mut class = Self::outline(
                name,
                form,
                self.loader,
                self.module,
                Some(object),
                interfaces,
            );
            class.owner = self.owner;
            class.element_kind = Some(self.kind());
            let shape = match self.kind() {
                Kind::Reference => Shape::ReferenceArray,
                kind => Shape::PrimitiveArray {
                    element_shift: size_shift(kind),
                },
            };
            class.finish_synthetic(self.flags & Flags::PUBLIC, shape)
        })
    }

    fn finish_synthetic(mut self, visibility: Flags, shape: Shape) -> &'static Self {
        self.flags = visibility | Flags::ABSTRACT | Flags::FINAL;
        self.shape = self.owner.new_shape(shape);
        self.make_tables(0);
        self.progress.skip_to_end();
        let class = self.owner.own(self);
        class.register();
        class
    }
}
