//! The function table: every function of JVMTI 25, with its phases and its capabilities.

use std::ffi::{c_char, c_void};
use std::hint::black_box;
use std::mem::{offset_of, transmute};

use jni_sys::{jint, jlong};

use super::{Array, ArrayOut, Count, Function, Handle, In, Out, entry_point, not_implemented};
use crate::events::Callback;
use crate::host::Host;
use crate::phase::Phases;
use crate::sys::*;
use crate::{Capabilities, Error};

/// `jthread` and `jmethodID`, as the bindings spell them.
type Opaque = *mut c_void;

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

/// The table that all environments of one host point to.
pub(crate) struct Table(jvmtiInterface_1_);

// SAFETY: it holds only function pointers and nulls, and never changes.
unsafe impl Send for Table {}
// SAFETY: as above.
unsafe impl Sync for Table {}

impl Table {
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
        /// Every slot of the function table but the reserved ones.
        pub const SLOTS: &[Slot] = &[
            $(table!(@slot $name true),)*
            $($(table!(@slot $missing false),)*)*
        ];

        $(entry_point!(
            $name,
            const { table!(@row $name $phases $needs) },
            $method($($argument: $type),*)
        );)*

        $($(pirn::transition! {
            #[allow(non_snake_case)]
            unsafe extern "system" fn $missing<H: Host>(env: *mut jvmtiEnv) -> Error {
                const FUNCTION: Function = table!(@row $missing $missing_phases $missing_needs);
                // SAFETY: the agent's contract.
                black_box(unsafe { not_implemented::<H>(env, &FUNCTION) })
            }
        })*)*

        impl Table {
            #[allow(clippy::missing_transmute_annotations)] // the slot's type is the annotation
            pub(crate) fn new<H: Host>() -> Self {
                let mut table = jvmtiInterface_1_::default();
                $(table.$name = Some($($adapter)?($name::<H>));)*
                // SAFETY: on our targets the caller owns the arguments, so a function may ignore
                // all but the first.
                unsafe { $($(table.$missing = Some(transmute($missing::<H> as *const ()));)*)* }
                Self(table)
            }
        }
    };
    (@row $name:ident [$($phase:ident)*] [$($capability:ident)*]) => {
        Function {
            name: stringify!($name),
            phases: Phases::empty()$(.union(Phases::$phase))*,
            needs: Capabilities::empty()$(.union(Capabilities::$capability))*,
        }
    };
    (@slot $name:ident $implemented:literal) => {
        Slot {
            name: stringify!($name),
            offset: offset_of!(jvmtiInterface_1_, $name),
            implemented: $implemented,
        }
    };
}

/// Stable Rust cannot define a variadic function, and this one has no variadic arguments yet.
fn variadic(
    function: unsafe extern "system" fn(*mut jvmtiEnv, jvmtiEventMode, jvmtiEvent, Opaque) -> Error,
) -> JvmtiSetEventNotificationModeFn {
    // SAFETY: our targets pass integers and pointers to both kinds of function alike.
    unsafe { transmute::<*const (), JvmtiSetEventNotificationModeFn>(function as *const ()) }
}

table! {
    implemented {
        Allocate [ANY] [] => allocate(size: jlong, memory: Out<*mut u8>);
        Deallocate [ANY] [] => deallocate(memory: *mut u8);
        GetPhase [ANY] [] => get_phase(phase: Out<jvmtiPhase>);
        GetVersionNumber [ANY] [] => get_version_number(version: Out<jint>);
        GetErrorName [ANY] [] => get_error_name(error: Error, name: Out<*mut c_char>);
        DisposeEnvironment [ANY] [] => dispose_environment();
        GetEnvironmentLocalStorage [ANY] [] => get_local_storage(data: Out<*mut c_void>);
        SetEnvironmentLocalStorage [ANY] [] => set_local_storage(data: *const c_void);

        GetPotentialCapabilities [ONLOAD LIVE] []
            => get_potential_capabilities(capabilities: Out<jvmtiCapabilities>);
        GetCapabilities [ANY] [] => get_capabilities(capabilities: Out<jvmtiCapabilities>);
        AddCapabilities [ONLOAD LIVE] [] => add_capabilities(capabilities: In<jvmtiCapabilities>);
        RelinquishCapabilities [ONLOAD LIVE] []
            => relinquish_capabilities(capabilities: In<jvmtiCapabilities>);

        GetCurrentThread [START LIVE] [] => get_current_thread(thread: Out<Opaque>);
        GetAllThreads [LIVE] [] => get_all_threads(count: Out<jint>, threads: Out<*mut Opaque>);
        GetThreadInfo [LIVE] [] => get_thread_info(thread: Handle, info: Out<jvmtiThreadInfo>);
        GetThreadState [LIVE] [] => get_thread_state(thread: Handle, state: Out<jint>);

        SuspendThread [LIVE] [SUSPEND] => suspend_thread(thread: Handle);
        ResumeThread [LIVE] [SUSPEND] => resume_thread(thread: Handle);
        SuspendThreadList [LIVE] [SUSPEND]
            => suspend_thread_list(count: Count, threads: Array<Opaque>, results: ArrayOut<Error>);
        ResumeThreadList [LIVE] [SUSPEND]
            => resume_thread_list(count: Count, threads: Array<Opaque>, results: ArrayOut<Error>);
        SuspendAllVirtualThreads [LIVE] [SUSPEND SUPPORT_VIRTUAL_THREADS]
            => suspend_all_virtual_threads(count: Count, except: Array<Opaque>);
        ResumeAllVirtualThreads [LIVE] [SUSPEND SUPPORT_VIRTUAL_THREADS]
            => resume_all_virtual_threads(count: Count, except: Array<Opaque>);

        GetFrameCount [LIVE] [] => get_frame_count(thread: Handle, count: Out<jint>);
        GetStackTrace [LIVE] [] => get_stack_trace(
            thread: Handle,
            start_depth: jint,
            max_frame_count: Count,
            buffer: ArrayOut<jvmtiFrameInfo>,
            count: Out<jint>,
        );
        GetFrameLocation [LIVE] [] => get_frame_location(
            thread: Handle,
            depth: Count,
            method: Out<Opaque>,
            location: Out<jlocation>,
        );
        GetJLocationFormat [ANY] [] => get_location_format(format: Out<jvmtiJlocationFormat>);
        GetMethodName [START LIVE] [] => get_method_name(
            method: Opaque,
            name: Option<Out<*mut c_char>>,
            signature: Option<Out<*mut c_char>>,
            generic: Option<Out<*mut c_char>>,
        );

        CreateRawMonitor [ONLOAD LIVE] []
            => create_raw_monitor(name: In<c_char>, monitor: Out<jrawMonitorID>);
        DestroyRawMonitor [ONLOAD LIVE] [] => destroy_raw_monitor(monitor: jrawMonitorID);
        RawMonitorEnter [ANY] [] => raw_monitor_enter(monitor: jrawMonitorID);
        RawMonitorExit [ANY] [] => raw_monitor_exit(monitor: jrawMonitorID);
        RawMonitorWait [ANY] [] => raw_monitor_wait(monitor: jrawMonitorID, millis: jlong);
        RawMonitorNotify [ANY] [] => raw_monitor_notify(monitor: jrawMonitorID);
        RawMonitorNotifyAll [ANY] [] => raw_monitor_notify_all(monitor: jrawMonitorID);

        SetEventCallbacks [ONLOAD LIVE] []
            => set_event_callbacks(callbacks: Array<jvmtiEventCallbacks>, size: Count);
        SetEventNotificationMode [ONLOAD LIVE] [] as variadic
            => set_event_notification_mode(mode: jvmtiEventMode, event: jvmtiEvent, thread: Handle);

        GetExtensionFunctions [ONLOAD LIVE] [] => get_extension_functions(
            count: Out<jint>,
            list: Out<*mut jvmtiExtensionFunctionInfo>,
        );
        GetExtensionEvents [ONLOAD LIVE] []
            => get_extension_events(count: Out<jint>, list: Out<*mut jvmtiExtensionEventInfo>);
        SetExtensionEventCallback [ONLOAD LIVE] []
            => set_extension_event_callback(index: jint, callback: Option<Callback>);
    }
    not_implemented {
        // Threads
        [LIVE] []: RunAgentThread GetTopThreadGroups GetThreadGroupInfo GetThreadGroupChildren;
        [START LIVE] []: GetThreadLocalStorage SetThreadLocalStorage;
        [LIVE] [SIGNAL_THREAD]: StopThread InterruptThread;
        [LIVE] [GET_OWNED_MONITOR_INFO]: GetOwnedMonitorInfo;
        [LIVE] [GET_OWNED_MONITOR_STACK_DEPTH_INFO]: GetOwnedMonitorStackDepthInfo;
        [LIVE] [GET_CURRENT_CONTENDED_MONITOR]: GetCurrentContendedMonitor;

        // Frames
        [LIVE] []: GetAllStackTraces GetThreadListStackTraces;
        [LIVE] [POP_FRAME]: PopFrame;
        [LIVE] [GENERATE_FRAME_POP_EVENTS]: NotifyFramePop ClearAllFramePops;
        [LIVE] [FORCE_EARLY_RETURN]:
            ForceEarlyReturnObject ForceEarlyReturnInt ForceEarlyReturnLong ForceEarlyReturnFloat
            ForceEarlyReturnDouble ForceEarlyReturnVoid;
        [LIVE] [ACCESS_LOCAL_VARIABLES]:
            GetLocalInstance GetLocalObject GetLocalInt GetLocalLong GetLocalFloat GetLocalDouble
            SetLocalObject SetLocalInt SetLocalLong SetLocalFloat SetLocalDouble
            GetLocalVariableTable;

        // Breakpoints, watches and events
        [LIVE] [GENERATE_BREAKPOINT_EVENTS]: SetBreakpoint ClearBreakpoint;
        [LIVE] [GENERATE_FIELD_ACCESS_EVENTS]: SetFieldAccessWatch ClearFieldAccessWatch;
        [LIVE] [GENERATE_FIELD_MODIFICATION_EVENTS]:
            SetFieldModificationWatch ClearFieldModificationWatch;
        [LIVE] []: GenerateEvents;

        // Objects and the heap
        [START LIVE] []: GetObjectSize GetObjectHashCode;
        [LIVE] [GET_MONITOR_INFO]: GetObjectMonitorUsage;
        [LIVE] []: ForceGarbageCollection;
        [START LIVE] [TAG_OBJECTS]: GetTag SetTag;
        [LIVE] [TAG_OBJECTS]:
            GetObjectsWithTags FollowReferences IterateThroughHeap IterateOverHeap
            IterateOverInstancesOfClass IterateOverReachableObjects
            IterateOverObjectsReachableFromObject;
        [ONLOAD LIVE] [GENERATE_SAMPLED_OBJECT_ALLOC_EVENTS]: SetHeapSamplingInterval;

        // Modules, classes, fields and methods
        [LIVE] []:
            GetAllModules GetNamedModule IsModifiableModule AddModuleReads AddModuleExports
            AddModuleOpens AddModuleUses AddModuleProvides GetLoadedClasses GetClassLoaderClasses;
        [ONLOAD LIVE] []: AddToBootstrapClassLoaderSearch AddToSystemClassLoaderSearch;
        [START LIVE] []:
            GetClassSignature GetClassStatus GetClassModifiers GetClassMethods GetClassFields
            GetImplementedInterfaces GetClassVersionNumbers IsInterface IsArrayClass
            IsModifiableClass GetClassLoader GetFieldName GetFieldDeclaringClass GetFieldModifiers
            GetMethodDeclaringClass GetMethodModifiers GetMaxLocals GetArgumentsSize
            GetMethodLocation IsMethodNative IsMethodObsolete;
        [START LIVE] [GET_SOURCE_FILE_NAME]: GetSourceFileName;
        [START LIVE] [GET_SOURCE_DEBUG_EXTENSION]: GetSourceDebugExtension;
        [START LIVE] [GET_CONSTANT_POOL]: GetConstantPool;
        [START LIVE] [GET_SYNTHETIC_ATTRIBUTE]: IsFieldSynthetic IsMethodSynthetic;
        [START LIVE] [GET_LINE_NUMBERS]: GetLineNumberTable;
        [START LIVE] [GET_BYTECODES]: GetBytecodes;
        [LIVE] [REDEFINE_CLASSES]: RedefineClasses;
        [LIVE] [RETRANSFORM_CLASSES]: RetransformClasses;
        [ANY] [SET_NATIVE_METHOD_PREFIX]: SetNativeMethodPrefix SetNativeMethodPrefixes;

        // The VM
        [START LIVE] []: GetJNIFunctionTable SetJNIFunctionTable;
        [ONLOAD LIVE] []: GetSystemProperties GetSystemProperty;
        [ONLOAD] []: SetSystemProperty;
        [ANY] []: GetTime GetTimerInfo GetAvailableProcessors SetVerboseFlag;
        [START LIVE] [GET_CURRENT_THREAD_CPU_TIME]:
            GetCurrentThreadCpuTime GetCurrentThreadCpuTimerInfo;
        [LIVE] [GET_THREAD_CPU_TIME]: GetThreadCpuTime GetThreadCpuTimerInfo;
    }
}
