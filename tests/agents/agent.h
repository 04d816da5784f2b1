/* What the test agents share. */
#pragma once
#pragma GCC diagnostic ignored "-Wunused-parameter" /* JVMTI fixes the signatures */

#include <jvmti.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static jvmtiEnv *jvmti;

#define CALL(function, ...) (*jvmti)->function(jvmti, __VA_ARGS__)

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);                \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* Calls a JVMTI function that has no reason to fail. */
#define MUST(function, ...)                                                                        \
    do {                                                                                           \
        jvmtiError error_ = CALL(function, __VA_ARGS__);                                           \
        if (error_ != JVMTI_ERROR_NONE) {                                                          \
            fprintf(stderr, "%s:%d: %s returned %d\n", __FILE__, __LINE__, #function, error_);     \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

static inline void open_environment(JavaVM *vm) {
    REQUIRE((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION) == JNI_OK);
}

/* A static native method of a Java program. Its name is `Class_method`. */
#define NATIVE(type, name, ...)                                                                    \
    JNIEXPORT type JNICALL Java_##name(JNIEnv *jni, jclass own, ##__VA_ARGS__)

static inline jint find_extension_event(const char *id) {
    jint count;
    jvmtiExtensionEventInfo *events;
    MUST(GetExtensionEvents, &count, &events);
    for (jint index = 0; index < count; index++) {
        if (strcmp(events[index].id, id) == 0) return events[index].extension_event_index;
    }
    REQUIRE(!"the extension event is listed");
}
