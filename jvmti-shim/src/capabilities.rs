//! Capabilities: the optional parts of JVMTI, which an environment must ask for.

use std::mem::transmute;

use crate::host::Host;
use crate::sys::jvmtiCapabilities;

macro_rules! capabilities {
    ($($name:ident = $bit:literal,)*) => {
        bitflags::bitflags! {
            /// A set of capabilities. `SUSPEND` is the field `can_suspend` of `jvmtiCapabilities`,
            /// and so on.
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            pub struct Capabilities: u64 {$(
                #[doc = concat!("Bit ", $bit, " of `jvmtiCapabilities`.")]
                const $name = 1 << $bit;
            )*}
        }
    };
}

capabilities! {
    TAG_OBJECTS = 0,
    GENERATE_FIELD_MODIFICATION_EVENTS = 1,
    GENERATE_FIELD_ACCESS_EVENTS = 2,
    GET_BYTECODES = 3,
    GET_SYNTHETIC_ATTRIBUTE = 4,
    GET_OWNED_MONITOR_INFO = 5,
    GET_CURRENT_CONTENDED_MONITOR = 6,
    GET_MONITOR_INFO = 7,
    POP_FRAME = 8,
    REDEFINE_CLASSES = 9,
    SIGNAL_THREAD = 10,
    GET_SOURCE_FILE_NAME = 11,
    GET_LINE_NUMBERS = 12,
    GET_SOURCE_DEBUG_EXTENSION = 13,
    ACCESS_LOCAL_VARIABLES = 14,
    MAINTAIN_ORIGINAL_METHOD_ORDER = 15,
    GENERATE_SINGLE_STEP_EVENTS = 16,
    GENERATE_EXCEPTION_EVENTS = 17,
    GENERATE_FRAME_POP_EVENTS = 18,
    GENERATE_BREAKPOINT_EVENTS = 19,
    SUSPEND = 20,
    REDEFINE_ANY_CLASS = 21,
    GET_CURRENT_THREAD_CPU_TIME = 22,
    GET_THREAD_CPU_TIME = 23,
    GENERATE_METHOD_ENTRY_EVENTS = 24,
    GENERATE_METHOD_EXIT_EVENTS = 25,
    GENERATE_ALL_CLASS_HOOK_EVENTS = 26,
    GENERATE_COMPILED_METHOD_LOAD_EVENTS = 27,
    GENERATE_MONITOR_EVENTS = 28,
    GENERATE_VM_OBJECT_ALLOC_EVENTS = 29,
    GENERATE_NATIVE_METHOD_BIND_EVENTS = 30,
    GENERATE_GARBAGE_COLLECTION_EVENTS = 31,
    GENERATE_OBJECT_FREE_EVENTS = 32,
    FORCE_EARLY_RETURN = 33,
    GET_OWNED_MONITOR_STACK_DEPTH_INFO = 34,
    GET_CONSTANT_POOL = 35,
    SET_NATIVE_METHOD_PREFIX = 36,
    RETRANSFORM_CLASSES = 37,
    RETRANSFORM_ANY_CLASS = 38,
    GENERATE_RESOURCE_EXHAUSTION_HEAP_EVENTS = 39,
    GENERATE_RESOURCE_EXHAUSTION_THREADS_EVENTS = 40,
    GENERATE_EARLY_VMSTART = 41,
    GENERATE_EARLY_CLASS_HOOK_EVENTS = 42,
    GENERATE_SAMPLED_OBJECT_ALLOC_EVENTS = 43,
    SUPPORT_VIRTUAL_THREADS = 44,
}

impl Capabilities {
    /// What a host can offer, which follows from the traits that it implements.
    pub(crate) fn of(host: &impl Host) -> Self {
        let mut offered = Self::empty();
        offered.set(Self::SUSPEND, host.suspension().is_some());
        offered.set(
            Self::SUPPORT_VIRTUAL_THREADS,
            host.virtual_threads().is_some(),
        );
        offered.set(Self::SIGNAL_THREAD, host.thread_control().is_some());
        offered.set(Self::ACCESS_LOCAL_VARIABLES, host.locals().is_some());
        offered.set(
            Self::GENERATE_BREAKPOINT_EVENTS
                | Self::GENERATE_SINGLE_STEP_EVENTS
                | Self::GENERATE_METHOD_ENTRY_EVENTS
                | Self::GENERATE_METHOD_EXIT_EVENTS
                | Self::GENERATE_FRAME_POP_EVENTS
                | Self::GENERATE_EXCEPTION_EVENTS
                | Self::GENERATE_FIELD_ACCESS_EVENTS
                | Self::GENERATE_FIELD_MODIFICATION_EVENTS,
            host.execution().is_some(),
        );
        offered.set(
            Self::POP_FRAME | Self::FORCE_EARLY_RETURN,
            host.returns().is_some(),
        );
        offered.set(
            Self::GET_OWNED_MONITOR_INFO
                | Self::GET_OWNED_MONITOR_STACK_DEPTH_INFO
                | Self::GET_CURRENT_CONTENDED_MONITOR
                | Self::GET_MONITOR_INFO
                | Self::GENERATE_MONITOR_EVENTS,
            host.monitors().is_some(),
        );
        offered.set(
            Self::GET_BYTECODES
                | Self::GET_CONSTANT_POOL
                | Self::GET_LINE_NUMBERS
                | Self::GET_SOURCE_DEBUG_EXTENSION
                | Self::GET_SOURCE_FILE_NAME
                | Self::GET_SYNTHETIC_ATTRIBUTE
                | Self::MAINTAIN_ORIGINAL_METHOD_ORDER,
            host.classes().is_some(),
        );
        offered.set(
            Self::TAG_OBJECTS
                | Self::GENERATE_OBJECT_FREE_EVENTS
                | Self::GENERATE_GARBAGE_COLLECTION_EVENTS,
            host.heap().is_some(),
        );
        offered.set(Self::GET_CURRENT_THREAD_CPU_TIME, host.system().is_some());
        offered.set(Self::GET_THREAD_CPU_TIME, host.thread_clocks().is_some());
        offered.set(
            Self::GENERATE_COMPILED_METHOD_LOAD_EVENTS,
            host.compiler().is_some(),
        );
        offered
    }
}

// The C struct is 128 bits of bit-fields, which our little-endian targets fill from the lowest bit.
// Every named one is in the first half.

impl From<jvmtiCapabilities> for Capabilities {
    fn from(capabilities: jvmtiCapabilities) -> Self {
        // SAFETY: both types are 16 bytes of plain integers.
        let [bits, _] = unsafe { transmute::<jvmtiCapabilities, [u64; 2]>(capabilities) };
        Self::from_bits_retain(bits)
    }
}

impl From<Capabilities> for jvmtiCapabilities {
    fn from(capabilities: Capabilities) -> Self {
        // SAFETY: both types are 16 bytes of plain integers.
        unsafe { transmute::<[u64; 2], Self>([capabilities.bits(), 0]) }
    }
}
