#include "natives.h"
#include <pthread.h>
#define PROGRAM Attaching

typedef struct {
    JavaVM *vm;
    JavaVMAttachArgs arguments;
    jboolean is_daemon, stays;
    jobject runnable, lock;
    char report[64];
} Visit;

static void *visit(void *data) {
    Visit *visit = data;
    JavaVM *vm = visit->vm;
    JNIEnv *env, *again;
    jint before = (*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_24);
    jint attached = visit->is_daemon ? (*vm)->AttachCurrentThreadAsDaemon(vm, (void **) &env, &visit->arguments)
                                     : (*vm)->AttachCurrentThread(vm, (void **) &env, &visit->arguments);
    (*vm)->AttachCurrentThread(vm, (void **) &again, NULL);
    int finds_the_program = JNI(FindClass, "Attaching") != NULL;
    /* Detaching lets go of it. */
    JNI(MonitorEnter, visit->lock);
    run(env, visit->runnable);
    jint detached = (*vm)->DetachCurrentThread(vm);
    void *none;
    jint after = (*vm)->GetEnv(vm, &none, JNI_VERSION_24);
    sprintf(visit->report, "%d %d %d %d %d %d %d", before, attached, env == again, finds_the_program, detached, after,
            (*vm)->DetachCurrentThread(vm));
    return NULL;
}

static void *visit_twice(void *data) {
    visit(data);
    return visit(data);
}

NATIVE(jobject, runAttached, jboolean is_named, jobject group, jboolean is_daemon, jobject lock, jobject runnable) {
    Visit data = {
        .arguments = {JNI_VERSION_24, is_named ? "visitor" : NULL, JNI(NewGlobalRef, group)},
        .is_daemon = is_daemon,
        .runnable = JNI(NewGlobalRef, runnable),
        .lock = JNI(NewGlobalRef, lock),
    };
    JNI(GetJavaVM, &data.vm);
    pthread_t thread;
    pthread_create(&thread, NULL, visit_twice, &data);
    pthread_join(thread, NULL);
    return TEXT("%s", data.report);
}

static void detach_at_exit(void *data) {
    JavaVM *vm = ((Visit *) data)->vm;
    sprintf(((Visit *) data)->report, "%d", (*vm)->DetachCurrentThread(vm));
}

/* Ends while it is attached. The destructor of a key then detaches it, unless it stays. */
static void *visit_and_stay(void *data) {
    Visit *visit = data;
    JNIEnv *env;
    (*visit->vm)->AttachCurrentThreadAsDaemon(visit->vm, (void **) &env, NULL);
    run(env, visit->runnable);
    if (!visit->stays) {
        pthread_key_t key;
        pthread_key_create(&key, detach_at_exit);
        pthread_setspecific(key, visit);
    }
    return NULL;
}

NATIVE(jobject, runAndStay, jboolean for_ever, jobject runnable) {
    Visit data = {.stays = for_ever, .runnable = JNI(NewGlobalRef, runnable)};
    JNI(GetJavaVM, &data.vm);
    pthread_t thread;
    pthread_create(&thread, NULL, visit_and_stay, &data);
    pthread_join(thread, NULL);
    return TEXT("%s", data.report);
}

NATIVE(jint, destroy) {
    JavaVM *vm;
    JNI(GetJavaVM, &vm);
    return (*vm)->DestroyJavaVM(vm);
}

NATIVE(jint, detach) {
    JavaVM *vm;
    JNI(GetJavaVM, &vm);
    return (*vm)->DetachCurrentThread(vm);
}

NATIVE(jint, enter, jobject lock) { return JNI(MonitorEnter, lock); }
NATIVE(jint, exit, jobject lock) { return JNI(MonitorExit, lock); }
NATIVE(jboolean, isVirtual, jobject thread) { return JNI(IsVirtualThread, thread); }

/* Whether its stack, its OS thread and its environment are as they were. */
NATIVE(jboolean, survives, jint mark, jobject runnable) {
    volatile jint marks[256];
    for (int index = 0; index < 256; index++) {
        marks[index] = mark;
    }
    pthread_t (*volatile os_thread)(void) = pthread_self;
    pthread_t before = os_thread();
    run(env, runnable);
    JavaVM *vm;
    void *current;
    JNI(GetJavaVM, &vm);
    (*vm)->GetEnv(vm, &current, JNI_VERSION_24);
    return marks[0] == mark && marks[255] == mark && pthread_equal(before, os_thread()) && current == env;
}
