//! The table that libmanagement calls (`jmm.h`), for the beans of `java.lang.management`.
//!
//! It has the counts of classes, threads, memory and collections, the VM's uptime, and what
//! threads are doing. There is one collector and no memory pool. The rest throws `UnsupportedOperationException`.

use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;
use std::{fs, process, ptr};

use jni_sys::{jint, jlong, jobject};

use super::entry::entry;
use super::functions::Constant;
use super::thread_info;
use crate::jvmti::classes::system;
use crate::prelude::*;
use crate::{boot, class, os, thread};

const VERSION: jint = 0x2004_0000;

static USAGE: KnownClass = KnownClass::new("java/lang/management/MemoryUsage");
static POOL: KnownClass = KnownClass::new("java/lang/management/MemoryPoolMXBean");
static MANAGER: KnownClass = KnownClass::new("java/lang/management/MemoryManagerMXBean");
static NEW_COLLECTOR: KnownMethod = KnownMethod::new(
    "sun/management/ManagementFactoryHelper",
    "createGarbageCollector",
    "(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/management/GarbageCollectorMXBean;",
);

/// The functions in their order. One with no body throws, whatever its arguments.
macro_rules! table {
    (@body $name:ident) => { |thread: &JavaThread| -> Result<jlong> { Err(unsupported(thread, stringify!($name))) } };
    (@body $name:ident $body:expr) => { $body };
    ($($name:ident $(: $body:expr)?,)*) => { [$(entry(table!(@body $name $($body)?)) as *const c_void),*] };
}

static FUNCTIONS: Constant<[*const c_void; 41]> = Constant(table! {
    Reserved,
    Reserved,
    GetVersion: |_: &JavaThread| VERSION,
    GetOptionalSupport: optional_support,
    GetThreadInfo: thread_info::fill_in,
    GetMemoryPools: |thread: &JavaThread| thread.new_array(POOL.get().array_class(), 0),
    GetMemoryManagers: managers,
    GetMemoryPoolUsage,
    GetPeakMemoryPoolUsage,
    GetTotalThreadAllocatedMemory,
    GetOneThreadAllocatedMemory,
    GetThreadAllocatedMemory,
    GetMemoryUsage: memory_usage,
    GetLongAttribute: long_attribute,
    GetBoolAttribute: bool_attribute,
    SetBoolAttribute,
    GetLongAttributes,
    FindCircularBlockedThreads: |thread: &JavaThread| thread_info::deadlocked(thread, 1),
    GetThreadCpuTime,
    GetVMGlobalNames,
    GetVMGlobals,
    GetInternalThreadTimes,
    ResetStatistic: reset_statistic,
    SetPoolSensor,
    SetPoolThreshold,
    GetPoolCollectionUsage,
    GetGCExtAttributeInfo,
    GetLastGCStat,
    GetThreadCpuTimeWithKind,
    GetThreadCpuTimesWithKind,
    DumpHeap0,
    FindDeadlocks: thread_info::deadlocked,
    SetVMGlobal,
    Reserved,
    DumpThreads: thread_info::dump,
    SetGCNotificationEnabled,
    GetDiagnosticCommands,
    GetDiagnosticCommandInfo,
    GetDiagnosticCommandArgumentsInfo,
    ExecuteDiagnosticCommand,
    SetDiagnosticFrameworkNotificationEnabled,
});

#[unsafe(no_mangle)]
extern "C" fn JVM_GetManagement(version: jint) -> *const c_void {
    if version == VERSION {
        FUNCTIONS.0.as_ptr().cast()
    } else {
        ptr::null()
    }
}

fn unsupported(thread: &JavaThread, what: impl std::fmt::Display) -> Thrown {
    thread.throw(
        Exception::UnsupportedOperation,
        format_args!("pirn-java's management interface has no {what}"),
    )
}

/// There is a bit for each optional feature.
fn optional_support(_: &JavaThread, out: *mut u32) -> jint {
    const MONITOR_USAGE: u32 = 1 << 5;
    const SYNCHRONIZER_USAGE: u32 = 1 << 6;
    // SAFETY: libmanagement gives room for them.
    unsafe { out.write(MONITOR_USAGE | SYNCHRONIZER_USAGE) };
    0
}

fn managers(thread: &JavaThread) -> Result<Ref> {
    let collector = |name| {
        Ok(NEW_COLLECTOR
            .call(thread, &[string::new(thread, name)?.into(), Value::NULL])?
            .reference())
    };
    thread.new_array_of(MANAGER.get(), ["StickyImmix"], collector)
}

/// What is not heap is whatever else is resident. -1 stands for a size that is not defined.
fn memory_usage(thread: &JavaThread, is_heap: u8) -> Result<Ref> {
    let heap = pirn_heap::usage();
    let sizes = if is_heap != 0 {
        let initial = boot::options()
            .initial_heap
            .map_or(-1, |bytes| bytes as i64);
        // The figures are not read at one instant, but must be in order.
        let used = heap.used.min(heap.max);
        [
            initial,
            used as i64,
            heap.committed.clamp(used, heap.max) as i64,
            heap.max as i64,
        ]
    } else {
        let pages = fs::read_to_string("/proc/self/statm")
            .ok()
            .and_then(|line| line.split(' ').nth(1)?.parse::<usize>().ok());
        let resident = pages
            .ok_or_else(|| unsupported(thread, "figure for memory without /proc"))?
            * os::page_size();
        let rest = resident.saturating_sub(pirn_heap::resident_bytes()) as i64;
        [-1, rest, rest, -1]
    };
    thread.construct(USAGE.get(), "(JJJJ)V", &sizes.map(Value::from))
}

fn long_attribute(thread: &JavaThread, _collector: jobject, attribute: jint) -> Result<jlong> {
    const LOADED_CLASSES: jint = 1;
    const UNLOADED_CLASSES: jint = 2;
    const STARTED_THREADS: jint = 3;
    const LIVE_THREADS: jint = 4;
    const PEAK_THREADS: jint = 5;
    const DAEMON_THREADS: jint = 6;
    const START_MILLIS: jint = 7;
    const COLLECTION_MILLIS: jint = 9;
    const COLLECTIONS: jint = 10;
    const UPTIME_MILLIS: jint = 11;
    const PROCESS_ID: jint = 201;
    let (threads, heap, (start_time, start)) = (
        thread::platform_counts(),
        pirn_heap::usage(),
        boot::START.wait(),
    );
    Ok(match attribute {
        LOADED_CLASSES => {
            let living = Class::all().filter(|class| class.file().is_some());
            (living.count() + class::unloaded_count()) as jlong
        }
        UNLOADED_CLASSES => class::unloaded_count() as jlong,
        STARTED_THREADS => threads.started as jlong,
        LIVE_THREADS => threads.live as jlong,
        PEAK_THREADS => threads.peak as jlong,
        DAEMON_THREADS => threads.daemons as jlong,
        START_MILLIS => start_time.as_millis() as jlong,
        COLLECTION_MILLIS => heap.paused.as_millis() as jlong,
        COLLECTIONS => (heap.young_collections + heap.full_collections) as jlong,
        UPTIME_MILLIS => start.elapsed().as_millis() as jlong,
        PROCESS_ID => process::id().into(),
        _ => {
            return Err(unsupported(
                thread,
                format_args!("GetLongAttribute {attribute}"),
            ));
        }
    })
}

/// The others say whether an optional feature is on.
fn bool_attribute(_: &JavaThread, attribute: jint) -> bool {
    const VERBOSE_GC: jint = 21;
    const VERBOSE_CLASS: jint = 22;
    match attribute {
        VERBOSE_GC => system::VERBOSE_GC.load(Relaxed),
        VERBOSE_CLASS => system::VERBOSE_CLASS.load(Relaxed),
        _ => false,
    }
}

fn reset_statistic(thread: &JavaThread, _subject: jlong, statistic: jint) -> Result<bool> {
    const PEAK_THREADS: jint = 801;
    if statistic != PEAK_THREADS {
        return Err(unsupported(
            thread,
            format_args!("ResetStatistic {statistic}"),
        ));
    }
    thread::reset_peak_count();
    Ok(true)
}
