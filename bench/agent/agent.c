/* The one JVMTI agent that both HotSpot and pirn load. It listens to no event until asked. */
#include <jvmti.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FRAMES = 1024, MAX_CARRIERS = 256 };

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

/* Each carrier counts in a cache line of its own, so that the agent adds no contention. */
static struct {
    _Alignas(64) atomic_long events;
} counters[MAX_CARRIERS];
static atomic_int carriers;

static void JNICALL on_transition(jvmtiEnv *env, ...) {
    static _Thread_local atomic_long *events;
    if (events == NULL) events = &counters[carriers++ % MAX_CARRIERS].events;
    long before = atomic_load_explicit(events, memory_order_relaxed);
    atomic_store_explicit(events, before + 1, memory_order_relaxed);
}

static void listen_to_transitions(void) {
    jint count;
    jvmtiExtensionEventInfo *events;
    check((*jvmti)->GetExtensionEvents(jvmti, &count, &events), "GetExtensionEvents");
    for (jint index = 0; index < count; index++) {
        const char *id = events[index].id;
        if (!strstr(id, ".VirtualThreadMount") && !strstr(id, ".VirtualThreadUnmount")) continue;
        jint event = events[index].extension_event_index;
        check((*jvmti)->SetExtensionEventCallback(jvmti, event, on_transition), id);
        check((*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, event, NULL), id);
    }
}

JNIEXPORT jlong JNICALL Java_Bench_countTransitions(JNIEnv *env, jclass class) {
    static atomic_flag is_listening = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&is_listening)) listen_to_transitions();
    jlong total = 0;
    for (int index = 0; index < MAX_CARRIERS; index++) total += counters[index].events;
    return total;
}
