//! An agent written in Rust.

use std::ffi::{CStr, c_char, c_void};
use std::mem::{MaybeUninit, transmute};
use std::{ptr, slice};

use jni_sys::{JNI_OK, JNIEnv, JavaVM, jint};
use jvmti_bindings::mutf8;
use pirn_jvmti::sys::*;
use pirn_jvmti::{Capabilities, Error, Event, Result};

/// Calls a JVMTI function.
macro_rules! call {
    ($agent:expr, $function:ident($($argument:expr),*)) => {{
        let env = $agent.env();
        #[allow(unused_unsafe)]
        let code = unsafe { (*(*env).functions).$function.unwrap()(env, $($argument),*) };
        $crate::agent::checked(code)
    }};
}

/// Calls a JVMTI function whose last argument receives its result.
macro_rules! get {
    ($agent:expr, $function:ident($($argument:expr),*)) => {
        $crate::agent::received(|out| call!($agent, $function($($argument,)* out)))
    };
}

/// Calls a function of a `JNIEnv`.
macro_rules! jni {
    ($env:expr, $function:ident($($argument:expr),*)) => {{
        #[allow(unused_unsafe)]
        unsafe { ((**$env).v24.$function)($env, $($argument),*) }
    }};
}

pub(crate) fn checked(code: Error) -> Result {
    if code == Error::NONE {
        Ok(())
    } else {
        Err(code)
    }
}

pub(crate) fn received<T>(call: impl FnOnce(*mut T) -> Result) -> Result<T> {
    let mut out = MaybeUninit::uninit();
    call(out.as_mut_ptr()).map(|()| unsafe { out.assume_init() })
}

pub(crate) fn get_env(vm: *mut JavaVM, version: jint) -> Result<*mut c_void, jint> {
    let mut env = ptr::null_mut();
    match unsafe { ((**vm).v1_2.GetEnv)(vm, &mut env, version) } {
        JNI_OK => Ok(env),
        code => Err(code),
    }
}

/// A `jthread` that can be sent to other threads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Ref(usize);

impl Ref {
    pub(crate) const CURRENT: Self = Self(0);

    pub(crate) fn new<T>(handle: *mut T) -> Self {
        Self(handle as usize)
    }

    pub(crate) fn c<T>(self) -> *mut T {
        self.0 as *mut T
    }
}

/// A frame's method and location.
pub(crate) type Frame = (usize, jlocation);

/// What an event's callback is given.
pub(crate) struct Posted {
    pub(crate) event: Event,
    pub(crate) agent: Agent,
    pub(crate) jni: *mut JNIEnv,
    pub(crate) thread: Ref,
}

type Handler = Box<dyn Fn(Posted) + Send + Sync>;

pub(crate) const EVENTS: [Event; 4] = [
    Event::VirtualThreadStart,
    Event::VirtualThreadMount,
    Event::VirtualThreadUnmount,
    Event::VirtualThreadEnd,
];

unsafe extern "system" fn on_event<const INDEX: usize>(
    env: *mut jvmtiEnv,
    jni: *mut JNIEnv,
    thread: *mut c_void,
) {
    let agent = Agent::from_c(env);
    let handler = get!(agent, GetEnvironmentLocalStorage())
        .unwrap()
        .cast::<Handler>();
    unsafe {
        (*handler)(Posted {
            event: EVENTS[INDEX],
            agent,
            jni,
            thread: Ref::new(thread),
        })
    };
}

/// One environment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Agent(usize);

impl Agent {
    pub(crate) fn connect(vm: *mut JavaVM) -> Self {
        Self::from_c(get_env(vm, JVMTI_VERSION_21).unwrap().cast())
    }

    pub(crate) fn from_c(env: *mut jvmtiEnv) -> Self {
        Self(env as usize)
    }

    pub(crate) fn env(self) -> *mut jvmtiEnv {
        self.0 as *mut jvmtiEnv
    }

    pub(crate) fn add(self, capabilities: Capabilities) -> Result {
        call!(self, AddCapabilities(&capabilities.into()))
    }

    pub(crate) fn capabilities(self) -> Capabilities {
        get!(self, GetCapabilities()).unwrap().into()
    }

    pub(crate) fn take_string(self, text: *mut c_char) -> String {
        let copy = mutf8::decode_cstr(unsafe { CStr::from_ptr(text) }).unwrap();
        call!(self, Deallocate(text.cast())).unwrap();
        copy
    }

    /// Calls a function that returns a count and an array, and frees the array.
    pub(crate) fn list<T: Copy>(
        self,
        call: impl FnOnce(*mut jint, *mut *mut T) -> Result,
    ) -> Vec<T> {
        let mut count = 0;
        let array = received(|array| call(&mut count, array)).unwrap();
        if array.is_null() {
            return Vec::new();
        }
        let copy = unsafe { slice::from_raw_parts(array, count as usize) }.to_vec();
        call!(self, Deallocate(array.cast())).unwrap();
        copy
    }

    pub(crate) fn name(self, thread: Ref) -> Result<String> {
        get!(self, GetThreadInfo(thread.c())).map(|info| self.take_string(info.name))
    }

    pub(crate) fn state(self, thread: Ref) -> jint {
        get!(self, GetThreadState(thread.c())).unwrap()
    }

    pub(crate) fn is_suspended(self, thread: Ref) -> bool {
        self.state(thread) & JVMTI_THREAD_STATE_SUSPENDED != 0
    }

    /// Also checks that nothing is written past the frames that are reported.
    pub(crate) fn trace(self, thread: Ref, start: jint, max: jint) -> Result<Vec<Frame>> {
        let mut buffer = vec![jvmtiFrameInfo::default(); max.clamp(0, 500) as usize + 1];
        let count = get!(
            self,
            GetStackTrace(thread.c(), start, max, buffer.as_mut_ptr())
        )?;
        let (filled, rest) = buffer.split_at(count as usize);
        assert!(!rest.is_empty() && rest.iter().all(|frame| frame.method.is_null()));
        Ok(filled
            .iter()
            .map(|frame| (frame.method as usize, frame.location))
            .collect())
    }

    pub(crate) fn location(self, thread: Ref, depth: jint) -> Result<Frame> {
        let mut method = ptr::null_mut();
        let location = get!(self, GetFrameLocation(thread.c(), depth, &mut method))?;
        Ok((method as usize, location))
    }

    pub(crate) fn method_name(self, method: usize) -> Result<String> {
        let (method, unwanted) = (method as *mut c_void, ptr::null_mut());
        received(|name| call!(self, GetMethodName(method, name, unwanted, unwanted)))
            .map(|name| self.take_string(name))
    }

    /// Calls one of HotSpot's extension functions.
    pub(crate) fn extension(self, name: &str, thread: Ref) -> Result<Ref> {
        let id = format!("com.sun.hotspot.functions.{name}");
        let functions = self.list(|count, list| call!(self, GetExtensionFunctions(count, list)));
        let info = functions
            .iter()
            .find(|info| self.take_string(info.id) == id)
            .unwrap();
        let thread = thread.c::<c_void>();
        received(|out: *mut *mut c_void| {
            checked(unsafe { info.func.unwrap()(self.env(), thread, out) })
        })
        .map(Ref::new)
    }

    pub(crate) fn enable(self, event: Event, thread: Ref, on: bool) -> Result {
        call!(
            self,
            SetEventNotificationMode(on.into(), event.number(), thread.c())
        )
    }

    /// Sends all four virtual-thread events to `handler`, and enables those that are listed.
    pub(crate) fn listen(self, events: &[Event], handler: impl Fn(Posted) + Send + Sync + 'static) {
        type Callback = unsafe extern "system" fn(*mut jvmtiEnv, *mut JNIEnv, *mut c_void);
        let handler: Box<Handler> = Box::new(Box::new(handler));
        call!(
            self,
            SetEnvironmentLocalStorage(Box::into_raw(handler).cast())
        )
        .unwrap();

        let mut callbacks = jvmtiEventCallbacks::default();
        unsafe {
            callbacks.VirtualThreadStart = transmute::<Callback, Option<_>>(on_event::<0>);
            callbacks.VirtualThreadEnd = transmute::<Callback, Option<_>>(on_event::<3>);
        }
        call!(
            self,
            SetEventCallbacks(&callbacks, size_of_val(&callbacks) as jint)
        )
        .unwrap();
        for (index, callback) in [(48, on_event::<1> as Callback), (47, on_event::<2>)] {
            let callback = unsafe { transmute::<Callback, jvmtiExtensionEventCallback>(callback) };
            call!(self, SetExtensionEventCallback(index, callback)).unwrap();
        }
        for event in EVENTS {
            self.enable(event, Ref::CURRENT, events.contains(&event))
                .unwrap();
        }
    }
}
