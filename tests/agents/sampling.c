/* The native half of Sampling.java. */
#include "agent.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { MAX_FRAMES = 64 };

static atomic_bool is_spinning, should_stop;
static atomic_long spins;

NATIVE(jint, Sampling_depthOf, jthread thread, jobject method) {
    jvmtiFrameInfo frames[MAX_FRAMES];
    jint count;
    MUST(GetStackTrace, thread, 0, MAX_FRAMES, frames, &count);
    for (jint depth = 0; depth < count; depth++) {
        if (frames[depth].method == (*jni)->FromReflectedMethod(jni, method)) return depth;
    }
    return -1;
}

NATIVE(jstring, Sampling_check, jthread thread) {
    jvmtiFrameInfo frames[MAX_FRAMES], frame;
    jint state, counted, count;
    MUST(GetThreadState, thread, &state);
    MUST(GetFrameCount, thread, &counted);
    MUST(GetStackTrace, thread, 0, MAX_FRAMES, frames, &count);
    REQUIRE(count == counted && count < MAX_FRAMES);

    /* A thread that runs is in a loop with no calls, so only its youngest location changes. */
    bool moves = (state & JVMTI_THREAD_STATE_RUNNABLE) && !(state & JVMTI_THREAD_STATE_SUSPENDED);
    for (jint depth = 0; depth < count; depth++) {
        jboolean is_native;
        MUST(GetFrameLocation, thread, depth, &frame.method, &frame.location);
        REQUIRE(frame.method == frames[depth].method);
        REQUIRE(frame.location == frames[depth].location || (moves && depth == 0));
        MUST(IsMethodNative, frame.method, &is_native);
        REQUIRE(is_native == (frame.location == -1));
    }
    jvmtiError beyond = CALL(GetFrameLocation, thread, count, &frame.method, &frame.location);
    REQUIRE(beyond == JVMTI_ERROR_NO_MORE_FRAMES);

    /* A virtual thread that sleeps may report either of these. */
    if (state & JVMTI_THREAD_STATE_PARKED) {
        state ^= JVMTI_THREAD_STATE_PARKED | JVMTI_THREAD_STATE_SLEEPING;
    }
    char text[16];
    snprintf(text, sizeof text, "%#x", state);
    return (*jni)->NewStringUTF(jni, text);
}

NATIVE(void, Sampling_suspend, jthread thread) { MUST(SuspendThread, thread); }

NATIVE(void, Sampling_resume, jthread thread) { MUST(ResumeThread, thread); }

NATIVE(void, Sampling_spin, jboolean briefly) {
    should_stop = briefly;
    is_spinning = true;
    while (!should_stop) spins++;
    is_spinning = false;
}

NATIVE(jlong, Sampling_spins) { return spins; }

NATIVE(void, Sampling_stopSpinning) {
    should_stop = true;
    while (is_spinning) sched_yield();
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    open_environment(vm);
    jvmtiCapabilities capabilities = {.can_suspend = 1, .can_support_virtual_threads = 1};
    MUST(AddCapabilities, &capabilities);
    return JNI_OK;
}
