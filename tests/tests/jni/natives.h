/* What the test libraries share. */
#define _GNU_SOURCE
#include <jni.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define JNI(function, ...) (*env)->function(env __VA_OPT__(,) __VA_ARGS__)

/* A static native method of the class that PROGRAM names. */
#define NATIVE(type, name, ...) NATIVE_IN(PROGRAM, type, name, ##__VA_ARGS__)
#define NATIVE_IN(class, ...) NATIVE_NAMED(class, __VA_ARGS__)
#define NATIVE_NAMED(class, type, name, ...) \
    JNIEXPORT type JNICALL Java_##class##_##name(JNIEnv *env, jclass own, ##__VA_ARGS__)

/* Each primitive type: its part of function names, its C type and its descriptor. */
#define PRIMITIVES(row) \
    row(Boolean, jboolean, "Z") row(Byte, jbyte, "B") row(Char, jchar, "C") row(Short, jshort, "S") \
    row(Int, jint, "I") row(Long, jlong, "J") row(Float, jfloat, "F") row(Double, jdouble, "D")

/* A Java string, made as printf would. */
#define TEXT(...) ({ char text_[1024]; snprintf(text_, sizeof text_, __VA_ARGS__); JNI(NewStringUTF, text_); })

/* The bytes of a Java string, which last until the end of the block. */
#define BYTES(name, string) \
    char name[256] = {0}; \
    JNI(GetStringUTFRegion, string, 0, JNI(GetStringLength, string), name)

static inline void run(JNIEnv *env, jobject runnable) {
    jclass class = JNI(GetObjectClass, runnable);
    JNI(CallVoidMethod, runnable, JNI(GetMethodID, class, "run", "()V"));
    JNI(DeleteLocalRef, class);
}
