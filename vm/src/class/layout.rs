//! Where fields lie in an instance and in a mirror.

use std::cmp::Reverse;

use pirn_classfile::ClassFile;
use pirn_heap::{FIELDS_OFFSET, Shape, Strength};

use super::member::Holder;
use crate::object::size_shift;
use crate::prelude::*;

/// Where a mirror's static fields begin. It is fixed so that classes can be laid out before
/// `java.lang.Class` is.
pub(super) const STATICS_OFFSET: u32 = 112;

/// Fields that the VM adds to the JDK's classes, with their descriptors. A `long` points to a record of
/// the VM's.
const INJECTED: [(&str, &str, &str); 7] = [
    ("java/lang/Class", "pirn class", "J"),
    ("java/lang/ClassLoader", "pirn loader", "J"),
    ("java/lang/ClassLoader", "pirn anchor", "Ljava/lang/Object;"),
    ("java/lang/Module", "pirn module", "J"),
    ("java/lang/Thread", "pirn unparker", "J"),
    ("java/lang/invoke/MemberName", "pirn target", "J"),
    ("java/lang/invoke/ResolvedMethodName", "pirn method", "J"),
];

const STRENGTHS: [(&str, Strength); 4] = [
    ("java/lang/ref/SoftReference", Strength::Soft),
    ("java/lang/ref/WeakReference", Strength::Weak),
    ("java/lang/ref/FinalReference", Strength::Final),
    ("java/lang/ref/PhantomReference", Strength::Phantom),
];

/// The fields of an instance so far, which a subclass goes on from.
#[derive(Clone)]
pub(super) struct Layout {
    end: u32,
    /// Four bytes that were skipped to align a long.
    gap: Option<u32>,
    references: Vec<u32>,
    pub(super) strength: Option<Strength>,
}

impl Layout {
    pub(super) fn empty() -> Self {
        Self {
            end: FIELDS_OFFSET as u32,
            gap: None,
            references: Vec::new(),
            strength: None,
        }
    }

    fn place(&mut self, kind: Kind) -> u32 {
        let size = 1 << size_shift(kind);
        let offset = self.gap.take_if(|_| size == 4).unwrap_or_else(|| {
            let offset = self.end.next_multiple_of(size);
            if offset - self.end >= 4 {
                self.gap = Some(offset - 4);
            }
            self.end = offset + size;
            offset
        });
        if kind == Kind::Reference {
            self.references.push(offset);
        }
        offset
    }

    pub(super) fn size(&self) -> u32 {
        self.end.next_multiple_of(8)
    }

    pub(super) fn shape(&self) -> Shape {
        Shape::Instance {
            size: self.size(),
            references: self.references.clone().into(),
            reference: self.strength,
        }
    }

    /// The layout of a mirror that holds the static ones among `fields`. `self` is `Class`'s.
    pub(super) fn with_statics(&self, fields: &[Field]) -> Self {
        assert!(
            self.end <= STATICS_OFFSET,
            "java.lang.Class has outgrown its room"
        );
        let mut mirror = self.clone();
        for field in fields.iter().filter(|field| field.is_static()) {
            mirror.end = mirror.end.max(field.offset + (1 << size_shift(field.kind)));
            mirror
                .references
                .extend((field.kind == Kind::Reference).then_some(field.offset));
        }
        mirror
    }

    /// Adds the fields of `file`, and returns them.
    pub(super) fn extend(
        &mut self,
        holder: Holder,
        file: &ClassFile<'static>,
        is_boot: bool,
    ) -> Box<[Field]> {
        let is_this = |class: &str| is_boot && file.name == class;
        let strength = STRENGTHS.iter().find(|(class, _)| is_this(class));
        self.strength = strength.map(|&(_, strength)| strength).or(self.strength);
        let declared = file
            .fields
            .iter()
            .map(|field| (field.name, field.descriptor, field.flags));
        let injected = INJECTED.iter().filter(|(class, ..)| is_this(class));
        let injected =
            injected.map(|&(_, name, of_type)| (name.into(), of_type.into(), Flags::PRIVATE));
        let mut fields: Box<[Field]> = (declared.chain(injected).zip(0..))
            .map(|((name, descriptor, flags), index)| Field {
                holder,
                name,
                descriptor,
                flags,
                kind: Kind::of(descriptor),
                offset: 0,
                watched: Default::default(),
                index,
            })
            .collect();
        let mut statics = Self {
            end: STATICS_OFFSET,
            ..Self::empty()
        };
        let mut by_size: Vec<_> = fields.iter_mut().collect();
        by_size.sort_by_key(|field| Reverse(size_shift(field.kind)));
        for field in by_size {
            let layout = if field.is_static() {
                &mut statics
            } else {
                &mut *self
            };
            field.offset = layout.place(field.kind);
        }
        fields
    }
}
