//! Objects and slots as MMTk sees them.

use std::ptr;

use mmtk::util::copy::{CopySemantics, GCWorkerCopyContext};
use mmtk::util::metadata::{MetadataValue, header_metadata::HeaderMetadataSpec};
use mmtk::util::{Address, ObjectReference, VMWorkerThread};
use mmtk::vm::{
    ObjectModel, ReferenceGlue, VMGlobalLogBitSpec, VMLocalForwardingBitsSpec,
    VMLocalForwardingPointerSpec, VMLocalLOSMarkNurserySpec, VMLocalMarkBitSpec,
    VMLocalPinningBitSpec,
};

use super::{Java, address, blocks};
use crate::object::{ALIGNMENT, Obj, Slot};
use crate::shape::size_of;

#[inline(always)]
pub(super) fn to_mmtk(object: Obj) -> ObjectReference {
    // SAFETY: an object's address is aligned, and is not zero.
    unsafe { ObjectReference::from_raw_address_unchecked(address(object.start())) }
}

#[inline(always)]
pub(super) fn from_mmtk(object: ObjectReference) -> Obj {
    // SAFETY: MMTk knows only objects of the heap.
    unsafe { Obj::at(object.to_raw_address().as_usize()) }
}

impl mmtk::vm::slot::Slot for Slot {
    #[inline(always)]
    fn load(&self) -> Option<ObjectReference> {
        self.get().map(to_mmtk)
    }

    #[inline(always)]
    fn store(&self, object: ObjectReference) {
        self.set(Some(from_mmtk(object)));
    }
}

/// No header has this bit. `load_metadata` answers for it, and nothing stores it.
const PIN_BIT: isize = -1;

impl ObjectModel<Java> for Java {
    const GLOBAL_LOG_BIT_SPEC: VMGlobalLogBitSpec = VMGlobalLogBitSpec::side_first();
    // Forwarding overwrites the hash and lock words, and leaves the shape and length.
    const LOCAL_FORWARDING_POINTER_SPEC: VMLocalForwardingPointerSpec =
        VMLocalForwardingPointerSpec::in_header(0);
    const LOCAL_FORWARDING_BITS_SPEC: VMLocalForwardingBitsSpec =
        VMLocalForwardingBitsSpec::in_header(0);
    const LOCAL_MARK_BIT_SPEC: VMLocalMarkBitSpec = VMLocalMarkBitSpec::side_first();
    const LOCAL_LOS_MARK_NURSERY_SPEC: VMLocalLOSMarkNurserySpec =
        VMLocalLOSMarkNurserySpec::side_after(Self::LOCAL_MARK_BIT_SPEC.as_spec());
    const LOCAL_PINNING_BIT_SPEC: VMLocalPinningBitSpec = VMLocalPinningBitSpec::in_header(PIN_BIT);

    const UNIFIED_OBJECT_REFERENCE_ADDRESS: bool = true;
    const OBJECT_REF_OFFSET_LOWER_BOUND: isize = 0;

    #[inline(always)]
    unsafe fn load_metadata<T: MetadataValue>(
        spec: &HeaderMetadataSpec,
        object: ObjectReference,
        mask: Option<T>,
    ) -> T {
        if spec.bit_offset == PIN_BIT {
            T::from_u8(blocks::stays(from_mmtk(object)).into()).expect("a bit fits")
        } else {
            // SAFETY: the caller's promise.
            unsafe { spec.load(object.to_raw_address(), mask) }
        }
    }

    #[inline]
    fn copy(
        from: ObjectReference,
        semantics: CopySemantics,
        context: &mut GCWorkerCopyContext<Java>,
    ) -> ObjectReference {
        let size = Self::get_current_size(from);
        let start = context.alloc_copy(from, size, ALIGNMENT, 0, semantics);
        // SAFETY: this collector won the right to copy the object, and has room for it at `start`.
        let to = unsafe {
            ptr::copy_nonoverlapping(from_mmtk(from).address(), start.to_mut_ptr(), size);
            ObjectReference::from_raw_address_unchecked(start)
        };
        // This also clears the copy's forwarding bits.
        context.post_copy(to, size, semantics);
        to
    }

    #[inline(always)]
    fn get_current_size(object: ObjectReference) -> usize {
        // SAFETY: MMTk asks only about objects that it has reached.
        unsafe { size_of(from_mmtk(object)) }
    }

    fn get_size_when_copied(object: ObjectReference) -> usize {
        Self::get_current_size(object)
    }

    fn get_align_when_copied(_object: ObjectReference) -> usize {
        ALIGNMENT
    }

    fn get_align_offset_when_copied(_object: ObjectReference) -> usize {
        0
    }

    #[inline(always)]
    fn ref_to_object_start(object: ObjectReference) -> Address {
        object.to_raw_address()
    }

    #[inline(always)]
    fn ref_to_header(object: ObjectReference) -> Address {
        object.to_raw_address()
    }

    fn copy_to(_from: ObjectReference, _to: ObjectReference, _region: Address) -> Address {
        unreachable!("StickyImmix does not slide objects")
    }

    fn get_reference_when_copied_to(_from: ObjectReference, _to: Address) -> ObjectReference {
        unreachable!("StickyImmix does not slide objects")
    }

    fn get_type_descriptor(_object: ObjectReference) -> &'static [i8] {
        unreachable!("MMTk does not ask for types")
    }

    fn dump_object(object: ObjectReference) {
        eprintln!("{object}: {} bytes", Self::get_current_size(object));
    }
}

const OWN_REFERENCES: &str = "MMTk's reference processing is switched off";

impl ReferenceGlue<Java> for Java {
    type FinalizableType = ObjectReference;

    fn clear_referent(_reference: ObjectReference) {
        unreachable!("{OWN_REFERENCES}")
    }

    fn get_referent(_reference: ObjectReference) -> Option<ObjectReference> {
        unreachable!("{OWN_REFERENCES}")
    }

    fn set_referent(_reference: ObjectReference, _referent: ObjectReference) {
        unreachable!("{OWN_REFERENCES}")
    }

    fn enqueue_references(_references: &[ObjectReference], _thread: VMWorkerThread) {
        unreachable!("{OWN_REFERENCES}")
    }
}
