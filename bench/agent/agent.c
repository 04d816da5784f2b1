/* The one JVMTI agent that both HotSpot and pirn load. It listens to no event. */
#include <jvmti.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_FRAMES = 1024 };

static jvmtiEnv *jvmti;

static void check(jvmtiError error, const char *call) {
    if (error != JVMTI_ERROR_NONE) {
        fprintf(stderr, "%s returned JVMTI error %d\n", call, error);
        _Exit(EXIT_FAILURE);
    }
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    jint status = (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION);
    if (status == JNI_OK) {
        jvmtiCapabilities capabilities = {.can_support_virtual_threads = 1};
        check((*jvmti)->AddCapabilities(jvmti, &capabilities), "AddCapabilities");
    }
    return status;
}

/* Counts and then fetches the frames of `thread`, `walks` times. Returns the frames fetched. */
JNIEXPORT jlong JNICALL Java_Bench_walk(JNIEnv *env, jclass class, jthread thread, jint walks) {
    jvmtiFrameInfo frames[MAX_FRAMES];
    jlong total = 0;
    for (jint walk = 0; walk < walks; walk++) {
        jint count, fetched;
        check((*jvmti)->GetFrameCount(jvmti, thread, &count), "GetFrameCount");
        jint wanted = count < MAX_FRAMES ? count : MAX_FRAMES;
        check((*jvmti)->GetStackTrace(jvmti, thread, 0, wanted, frames, &fetched), "GetStackTrace");
        total += fetched;
    }
    return total;
}
