//! The function table: every function of JVMTI 25, with its phases and its capabilities. The rows
//! are in `threads.rs` and `classes.rs`.

use crate::host::Host;
use crate::sys::jvmtiInterface_1_;

/// `jthread` and `jmethodID`, as the bindings spell them.
type Opaque = *mut std::ffi::c_void;

/// One slot of the function table.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    /// The function's name in `jvmti.h`.
    pub name: &'static str,
    /// Where it is in the table, in bytes.
    pub offset: usize,
    /// If not, a call is logged, and fails with `NOT_AVAILABLE` unless its phase or a missing
    /// capability fails it first.
    pub implemented: bool,
}

/// Every slot of the function table but the reserved ones.
pub const SLOTS: &[Slot] = &{
    let mut slots = [threads::SLOTS[0]; threads::SLOTS.len() + classes::SLOTS.len()];
    let (first, second) = slots.split_at_mut(threads::SLOTS.len());
    first.copy_from_slice(threads::SLOTS);
    second.copy_from_slice(classes::SLOTS);
    slots
};

/// The table that all environments of one host point to.
pub(crate) struct Table(jvmtiInterface_1_);

// SAFETY: it holds only function pointers and nulls, and never changes.
unsafe impl Send for Table {}
// SAFETY: as above.
unsafe impl Sync for Table {}

impl Table {
    pub(crate) fn new<H: Host>() -> Self {
        let mut table = jvmtiInterface_1_::default();
        threads::fill::<H>(&mut table);
        classes::fill::<H>(&mut table);
        Self(table)
    }

    pub(crate) fn as_c(&self) -> &jvmtiInterface_1_ {
        &self.0
    }
}

/// Rows are `Name [phases] [capabilities]`. The compiler checks each implemented function against
/// the type of its slot.
macro_rules! table {
    (
        implemented {$(
            $name:ident $phases:tt $needs:tt $(as $adapter:ident)?
                => $method:ident($($argument:ident: $type:ty),* $(,)?);
        )*}
        not_implemented {$(
            $missing_phases:tt $missing_needs:tt: $($missing:ident)*;
        )*}
    ) => {
        pub(super) const SLOTS: &[super::Slot] = &[
            $(table!(@slot $name true),)*
            $($(table!(@slot $missing false),)*)*
        ];

        $($crate::c::entry_point!(
            $name,
            const { table!(@row $name $phases $needs) },
            $method($($argument: $type),*)
        );)*

        $($(pirn::transition! {
            #[allow(non_snake_case)]
            unsafe extern "system" fn $missing<H: Host>(env: *mut jvmtiEnv) -> Error {
                const FUNCTION: $crate::c::Function =
                    table!(@row $missing $missing_phases $missing_needs);
                // SAFETY: the agent's contract.
                std::hint::black_box(unsafe { $crate::c::not_implemented::<H>(env, &FUNCTION) })
            }
        })*)*

        #[allow(clippy::missing_transmute_annotations)] // the slot's type is the annotation
        pub(super) fn fill<H: Host>(table: &mut jvmtiInterface_1_) {
            $(table.$name = Some($($adapter)?($name::<H>));)*
            $($(
                // SAFETY: on our targets the caller owns the arguments, so a function may ignore
                // all but the first.
                table.$missing = Some(unsafe { std::mem::transmute($missing::<H> as *const ()) });
            )*)*
        }
    };
    (@row $name:ident [$($phase:ident)*] [$($capability:ident)*]) => {
        $crate::c::Function {
            name: stringify!($name),
            phases: $crate::phase::Phases::empty()$(.union($crate::phase::Phases::$phase))*,
            needs: $crate::Capabilities::empty()$(.union($crate::Capabilities::$capability))*,
        }
    };
    (@slot $name:ident $implemented:literal) => {
        super::Slot {
            name: stringify!($name),
            offset: std::mem::offset_of!(jvmtiInterface_1_, $name),
            implemented: $implemented,
        }
    };
}

mod classes;
mod threads;
