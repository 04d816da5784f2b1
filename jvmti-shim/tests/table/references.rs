//! The minimal JNI: attachment, and local and global references.

use std::ptr::null_mut;
use std::sync::mpsc;

use jni_sys::{JNI_EDETACHED, JNI_ERR, JNI_OK, JNI_VERSION_21, JNIEnv, jobject};
use pirn_jvmti::{Error, Event};
use pirn_test_support::in_child_process;

use crate::agent::{Ref, get_env};
use crate::live::Live;

const INVALID: i32 = 0;
const LOCAL: i32 = 1;
const GLOBAL: i32 = 2;

fn kind(env: *mut JNIEnv, handle: jobject) -> i32 {
    jni!(env, GetObjectRefType(handle)) as i32
}

#[test]
fn a_handle_is_not_an_identity() {
    let live = Live::new(1);
    let (carrier, other) = (live.carrier().c(), live.finished().c());
    live.agents.with_jni(|env| {
        let local = jni!(env, NewLocalRef(carrier));
        let global = jni!(env, NewGlobalRef(local));
        assert!(local != carrier && global != carrier);
        assert_eq!(
            [local, global].map(|handle| kind(env, handle)),
            [LOCAL, GLOBAL]
        );
        assert!(jni!(env, IsSameObject(local, global)) && !jni!(env, IsSameObject(local, other)));
        assert!(jni!(env, IsVirtualThread(other)) && !jni!(env, IsVirtualThread(local)));
        assert!(jni!(env, NewGlobalRef(null_mut())).is_null());

        jni!(env, DeleteLocalRef(local));
        jni!(env, DeleteGlobalRef(global));
        let kinds = [local, global, carrier].map(|handle| kind(env, handle));
        assert_eq!(kinds, [INVALID, INVALID, GLOBAL]);
    });
}

#[test]
fn a_frame_frees_its_references_but_for_its_result() {
    let live = Live::new(1);
    let carrier = live.carrier().c();
    live.agents.with_jni(|env| {
        assert_eq!(jni!(env, PushLocalFrame(2)), JNI_OK);
        let inner = jni!(env, NewLocalRef(carrier));
        let result = jni!(env, PopLocalFrame(inner));
        assert_eq!([kind(env, inner), kind(env, result)], [INVALID, LOCAL]);

        jni!(env, PopLocalFrame(null_mut()));
        assert_eq!(
            kind(env, result),
            LOCAL,
            "an agent cannot pop a frame of the host's"
        );
    });
}

#[test]
fn no_local_reference_outlives_its_event() {
    let live = Live::new(1);
    let (made, handles) = mpsc::channel();
    live.agent
        .listen(&[Event::VirtualThreadMount], move |posted| {
            // The agent never pops this frame.
            jni!(posted.jni, PushLocalFrame(1));
            let carrier = posted
                .agent
                .extension("GetCarrierThread", posted.thread)
                .unwrap();
            made.send([posted.thread, carrier]).unwrap();
        });
    live.runtime.run(pirn::yield_now);
    let handles: Vec<Ref> = handles.try_iter().flatten().collect();
    assert!(!handles.is_empty());
    live.agents
        .with_jni(|env| assert!(handles.iter().all(|it| kind(env, it.c()) == INVALID)));
}

#[test]
fn a_thread_needs_attaching_only_to_make_local_references() {
    let live = Live::new(1);
    let (agent, carrier) = (live.agent, live.carrier());
    let outsider = || {
        let vm = live.agents.java_vm();
        let detach = || unsafe { ((**vm).v1_4.DetachCurrentThread)(vm) };
        assert_eq!(get_env(vm, JNI_VERSION_21), Err(JNI_EDETACHED));
        assert_eq!(
            get!(agent, GetCurrentThread()),
            Err(Error::UNATTACHED_THREAD)
        );
        assert_eq!(agent.name(carrier).unwrap(), "carrier-0");

        let mut env = null_mut();
        assert_eq!(
            unsafe { ((**vm).v1_4.AttachCurrentThread)(vm, &mut env, null_mut()) },
            JNI_OK
        );
        assert_eq!(get_env(vm, JNI_VERSION_21), Ok(env));
        let me = Ref::new(get!(agent, GetCurrentThread()).unwrap());
        assert_eq!(agent.name(me).unwrap(), "outsider");
        assert_eq!(live.agents.with_jni(|_| detach()), JNI_ERR);
        assert_eq!(detach(), JNI_OK);
        assert_eq!(agent.name(me), Err(Error::INVALID_THREAD));
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .name("outsider".into())
            .spawn_scoped(scope, outsider)
            .unwrap();
    });
}

#[test]
fn a_function_that_needs_a_jvm_aborts_by_name() {
    in_child_process(&[], || {
        Live::new(1)
            .agents
            .with_jni(|env| jni!(env, FindClass(c"java/lang/Thread".as_ptr())));
    })
    .assert_signal(libc::SIGABRT)
    .assert_said("it called FindClass");
}

#[test]
fn a_fatal_error_aborts_with_its_message() {
    in_child_process(&[], || {
        Live::new(1)
            .agents
            .with_jni(|env| jni!(env, FatalError(c"out of luck".as_ptr())));
    })
    .assert_signal(libc::SIGABRT)
    .assert_said("fatal error in a JVMTI agent: out of luck");
}
