//! The ids that native code has for methods and fields.
//!
//! An agent may keep one after its class has been unloaded. So only a member that is permanent has its
//! address for an id. Any other has an odd number: its class's serial and shape, above its index.

use std::ptr;

use pirn_heap::MAX_SHAPES;

use crate::prelude::*;

const SHAPE_SHIFT: u32 = 1 + u16::BITS;
const SERIAL_SHIFT: u32 = SHAPE_SHIFT + MAX_SHAPES.ilog2();

/// A `jmethodID` or a `jfieldID`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct MemberId(usize);

impl MemberId {
    #[inline]
    fn new<Member>(member: &Member, class: &Class, index: u16) -> Self {
        if class.owner.is_permanent() {
            return Self(ptr::from_ref(member).expose_provenance());
        }
        let (serial, shape) = (class.serial as usize, class.shape as usize);
        Self(serial << SERIAL_SHIFT | shape << SHAPE_SHIFT | usize::from(index) << 1 | 1)
    }

    #[inline]
    pub(crate) fn from_raw<T>(id: *mut T) -> Self {
        Self(id.addr())
    }

    #[inline]
    pub(crate) fn raw<T>(self) -> *mut T {
        ptr::with_exposed_provenance_mut(self.0)
    }

    /// `None` if it is null, or its class has been unloaded.
    ///
    /// # Safety
    ///
    /// It is null, or the id of one of a class's `members`.
    #[inline]
    unsafe fn find<Member>(self, members: fn(&Class) -> &[Member]) -> Option<&'static Member> {
        if self.0.is_multiple_of(2) {
            // SAFETY: the caller's promise.
            return unsafe { self.raw::<Member>().as_ref() };
        }
        let class = Class::with_own_shape(((self.0 >> SHAPE_SHIFT) % MAX_SHAPES) as u32)?;
        let index = (self.0 >> 1) as u16;
        let member = members(class).get(usize::from(index))?;
        (Self::new(member, class, index) == self).then_some(member)
    }
}

impl Method {
    #[inline]
    pub(crate) fn id(&self) -> MemberId {
        MemberId::new(self, self.holder(), self.index)
    }

    /// `None` for null, and if its class has been unloaded.
    ///
    /// # Safety
    ///
    /// `id` is null or a method's.
    #[inline]
    pub(crate) unsafe fn with_id(id: MemberId) -> Option<&'static Self> {
        // SAFETY: the caller's promise.
        unsafe { id.find(|class| &class.methods) }
    }
}

impl Field {
    #[inline]
    pub(crate) fn id(&self) -> MemberId {
        MemberId::new(self, self.holder(), self.index as u16)
    }

    /// As [`Method::with_id`].
    ///
    /// # Safety
    ///
    /// `id` is null or a field's.
    #[inline]
    pub(crate) unsafe fn with_id(id: MemberId) -> Option<&'static Self> {
        // SAFETY: the caller's promise.
        unsafe { id.find(|class| &class.fields) }
    }
}
