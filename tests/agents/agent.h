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
