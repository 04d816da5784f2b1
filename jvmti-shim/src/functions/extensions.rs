//! HotSpot's extensions for virtual threads, under HotSpot's names and event numbers.

use std::ffi::c_void;
use std::mem::transmute;

use jni_sys::jint;

use crate::c::{Function, Handle, Out, entry_point, memory};
use crate::environment::Environment;
use crate::events::Callback;
use crate::host::Host;
use crate::phase::Phases;
use crate::sys::*;
use crate::{Capabilities, Error, Event, Result};

/// The signature of both functions.
type ThreadQuery = unsafe extern "system" fn(*mut jvmtiEnv, *mut c_void, *mut *mut c_void) -> Error;

/// An extension's id and description.
type Label = (&'static str, &'static str);

const EVENTS: [(Event, Label); 2] = [
    (
        Event::VirtualThreadMount,
        (
            "com.sun.hotspot.events.VirtualThreadMount",
            "A virtual thread is about to run",
        ),
    ),
    (
        Event::VirtualThreadUnmount,
        (
            "com.sun.hotspot.events.VirtualThreadUnmount",
            "A virtual thread is leaving its carrier",
        ),
    ),
];

const fn function(name: &'static str) -> Function {
    let phases = Phases::START.union(Phases::LIVE);
    Function {
        name,
        phases,
        needs: Capabilities::SUPPORT_VIRTUAL_THREADS,
    }
}

entry_point!(
    GetVirtualThread,
    function("GetVirtualThread"),
    get_virtual_thread(carrier: Handle, mounted: Out<*mut c_void>)
);
entry_point!(
    GetCarrierThread,
    function("GetCarrierThread"),
    get_carrier_thread(thread: Handle, carrier: Out<*mut c_void>)
);

impl<H: Host> Environment<H> {
    pub(crate) fn get_extension_functions(
        &self,
        count: Out<jint>,
        list: Out<*mut jvmtiExtensionFunctionInfo>,
    ) -> Result {
        let functions: [(ThreadQuery, Label); 2] = [
            (
                GetVirtualThread::<H>,
                (
                    "com.sun.hotspot.functions.GetVirtualThread",
                    "The thread mounted on a carrier",
                ),
            ),
            (
                GetCarrierThread::<H>,
                (
                    "com.sun.hotspot.functions.GetCarrierThread",
                    "The carrier of a virtual thread",
                ),
            ),
        ];
        memory::return_list(self.offered(functions).map(describe_function), count, list)
    }

    pub(crate) fn get_extension_events(
        &self,
        count: Out<jint>,
        list: Out<*mut jvmtiExtensionEventInfo>,
    ) -> Result {
        memory::return_list(self.offered(EVENTS).map(describe_event), count, list)
    }

    /// Unlike a standard event, an extension is enabled by setting its callback.
    pub(crate) fn set_extension_event_callback(
        &self,
        index: jint,
        callback: Option<Callback>,
    ) -> Result {
        let mut events = self.offered(EVENTS).map(|(event, _)| event.number());
        let event = events
            .find(|&event| event as jint == index)
            .ok_or(Error::ILLEGAL_ARGUMENT)?;
        self.jvmti().change_listeners(self, |listeners| {
            let listener = listeners.get_mut(event);
            listener.callback = callback;
            listener.enable(None, callback.is_some());
        });
        Ok(())
    }

    /// Null stands for the caller's carrier.
    fn get_virtual_thread(&self, carrier: Handle, mounted: Out<*mut c_void>) -> Result {
        let virtual_threads = self.virtual_threads()?;
        let thread = self.thread_or_current(carrier)?;
        let found = match (virtual_threads.is_virtual(&thread), carrier.non_null()) {
            (false, _) => virtual_threads.mounted_on(&thread),
            (true, None) => Some(thread),
            (true, Some(_)) => return Err(Error::INVALID_THREAD),
        };
        mounted.set(self.local_ref(found.as_ref())?);
        Ok(())
    }

    fn get_carrier_thread(&self, thread: Handle, carrier: Out<*mut c_void>) -> Result {
        let thread = self.expect_virtual(self.thread_or_current(thread)?)?;
        carrier.set(self.local_ref(self.virtual_threads()?.carrier_of(&thread).as_ref())?);
        Ok(())
    }

    /// A host with no virtual threads offers no extension.
    fn offered<T>(&self, extensions: [T; 2]) -> impl Iterator<Item = T> {
        self.host()
            .virtual_threads()
            .map(|_| extensions)
            .into_iter()
            .flatten()
    }
}

fn describe_function(
    (function, (id, description)): (ThreadQuery, Label),
) -> Result<jvmtiExtensionFunctionInfo> {
    let parameters = [
        parameter("thread", JVMTI_KIND_IN, JVMTI_TYPE_JTHREAD, true)?,
        parameter("result", JVMTI_KIND_OUT, JVMTI_TYPE_JTHREAD, false)?,
    ];
    let errors = [Error::MUST_POSSESS_CAPABILITY, Error::INVALID_THREAD];
    Ok(jvmtiExtensionFunctionInfo {
        // SAFETY: our targets pass pointers to variadic and fixed functions alike.
        func: Some(unsafe { transmute::<ThreadQuery, jvmtiExtensionFunction>(function) }),
        id: memory::string(id)?,
        short_description: memory::string(description)?,
        param_count: parameters.len() as jint,
        params: memory::array(&parameters)?,
        error_count: errors.len() as jint,
        errors: memory::array(&errors)?,
    })
}

fn describe_event((event, (id, description)): (Event, Label)) -> Result<jvmtiExtensionEventInfo> {
    let parameters = [
        parameter("jni", JVMTI_KIND_IN_PTR, JVMTI_TYPE_JNIENV, false)?,
        parameter("thread", JVMTI_KIND_IN, JVMTI_TYPE_JTHREAD, false)?,
    ];
    Ok(jvmtiExtensionEventInfo {
        extension_event_index: event.number() as jint,
        id: memory::string(id)?,
        short_description: memory::string(description)?,
        param_count: parameters.len() as jint,
        params: memory::array(&parameters)?,
    })
}

fn parameter(
    name: &str,
    kind: jvmtiParamKind,
    base_type: jvmtiParamTypes,
    null_ok: bool,
) -> Result<jvmtiParamInfo> {
    Ok(jvmtiParamInfo {
        name: memory::string(name)?,
        kind,
        base_type,
        null_ok: null_ok.into(),
    })
}
