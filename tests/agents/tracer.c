/* Writes stack traces to the file that its options name, one a line, youngest frame first: those of
 * every thread again and again while the program runs, and once more when it has ended. */
#include "agent.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { MAX_FRAMES = 8 };

static FILE *journal;
static JavaVM *java_vm;
static pthread_t sampler;
static atomic_bool ended;

static void write_trace(const char *label, jthread thread) {
    jvmtiFrameInfo frames[MAX_FRAMES];
    jint count;
    jvmtiError error = CALL(GetStackTrace, thread, 0, MAX_FRAMES, frames, &count);
    if (error == JVMTI_ERROR_THREAD_NOT_ALIVE) return;
    REQUIRE(error == JVMTI_ERROR_NONE);
    fputs(label, journal);
    for (jint depth = 0; depth < count; depth++) {
        char *name;
        MUST(GetMethodName, frames[depth].method, &name, NULL, NULL);
        fprintf(journal, " %s@%ld", name, (long)frames[depth].location);
        MUST(Deallocate, (unsigned char *)name);
    }
    fputc('\n', journal);
    fflush(journal);
}

static void write_traces(JNIEnv *jni, const char *label) {
    jthread *threads;
    jint count;
    MUST(GetAllThreads, &count, &threads);
    for (jint index = 0; index < count; index++) {
        write_trace(label, threads[index]);
        (*jni)->DeleteLocalRef(jni, threads[index]);
    }
    MUST(Deallocate, (unsigned char *)threads);
}

static void *sample(void *unused) {
    JNIEnv *jni;
    REQUIRE((*java_vm)->AttachCurrentThread(java_vm, (void **)&jni, NULL) == JNI_OK);
    while (!ended) write_traces(jni, "sample");
    REQUIRE((*java_vm)->DetachCurrentThread(java_vm) == JNI_OK);
    return NULL;
}

static void JNICALL on_init(jvmtiEnv *env, JNIEnv *jni, jthread thread) {
    REQUIRE(pthread_create(&sampler, NULL, sample, NULL) == 0);
}

static void JNICALL on_death(jvmtiEnv *env, JNIEnv *jni) {
    ended = true;
    REQUIRE(pthread_join(sampler, NULL) == 0);
    write_traces(jni, "left");
    REQUIRE(fclose(journal) == 0);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    open_environment(java_vm = vm);
    if (!(journal = fopen(options, "w"))) return JNI_ERR;
    jvmtiEventCallbacks callbacks = {.VMInit = on_init, .VMDeath = on_death};
    MUST(SetEventCallbacks, &callbacks, sizeof callbacks);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, NULL);
    return JNI_OK;
}
