#include "natives.h"
#define PROGRAM Data

#define SWAP(Type, type, descriptor) { \
    jfieldID field = JNI(GetFieldID, own, "own" #Type, descriptor); \
    jfieldID shared = JNI(GetStaticFieldID, own, "shared" #Type, descriptor); \
    type value = JNI(Get##Type##Field, data, field); \
    JNI(Set##Type##Field, data, field, JNI(GetStatic##Type##Field, own, shared)); \
    JNI(SetStatic##Type##Field, own, shared, value); }

NATIVE(void, swapFields, jobject data) {
    PRIMITIVES(SWAP)
    SWAP(Object, jobject, "Ljava/lang/Object;")
}

/* Answers a new array with the first three elements, and reverses those in the old one. */
#define ARRAY(Type, type, descriptor) \
    if (JNI(IsInstanceOf, array, JNI(FindClass, "[" descriptor))) { \
        type part[3]; \
        JNI(Get##Type##ArrayRegion, array, 0, 3, part); \
        jarray copy = JNI(New##Type##Array, 5); \
        JNI(Set##Type##ArrayRegion, copy, 1, 3, part); \
        type *elements = JNI(Get##Type##ArrayElements, array, NULL); \
        elements[0] = part[2]; \
        elements[2] = part[0]; \
        JNI(Release##Type##ArrayElements, array, elements, 0); \
        return copy; \
    }

NATIVE(jobject, copyAndReverse, jarray array) {
    PRIMITIVES(ARRAY)
    return NULL;
}

NATIVE(jboolean, commitThenAbort, jintArray array) {
    jboolean is_copy;
    jint *elements = JNI(GetIntArrayElements, array, &is_copy);
    elements[0] = 1;
    JNI(ReleaseIntArrayElements, array, elements, JNI_COMMIT);
    elements[1] = 2;
    JNI(ReleaseIntArrayElements, array, elements, JNI_ABORT);
    return is_copy;
}

NATIVE(void, region, jintArray array, jint start, jint length, jboolean is_write) {
    jint buffer[8] = {0};
    is_write ? JNI(SetIntArrayRegion, array, start, length, buffer) : JNI(GetIntArrayRegion, array, start, length, buffer);
}

NATIVE(jobject, newInts, jint length) { return JNI(NewIntArray, length); }
NATIVE(jobject, newObjects, jint length, jclass class, jobject initial) { return JNI(NewObjectArray, length, class, initial); }
NATIVE(jobject, load, jobjectArray array, jint index) { return JNI(GetObjectArrayElement, array, index); }
NATIVE(void, store, jobjectArray array, jint index, jobject value) { JNI(SetObjectArrayElement, array, index, value); }

NATIVE(jobject, hexOfUtf, jstring string) {
    char hex[256] = "";
    const char *bytes = JNI(GetStringUTFChars, string, NULL);
    for (size_t index = 0; bytes[index]; index++) {
        sprintf(hex + 2 * index, "%02x", (unsigned char) bytes[index]);
    }
    JNI(ReleaseStringUTFChars, string, bytes);
    return TEXT("%s %d %d %ld", hex, JNI(GetStringLength, string), JNI(GetStringUTFLength, string),
                JNI(GetStringUTFLengthAsLong, string));
}

NATIVE(jint, lengthOfBlankString) { return JNI(GetStringLength, JNI(AllocObject, JNI(FindClass, "java/lang/String"))); }

NATIVE(jobject, copyString, jstring string, jint way) {
    jsize length = JNI(GetStringLength, string);
    jchar units[64];
    if (way == 0) {
        const jchar *chars = JNI(GetStringChars, string, NULL);
        memcpy(units, chars, 2 * length);
        JNI(ReleaseStringChars, string, chars);
    } else if (way == 1) {
        const jchar *chars = JNI(GetStringCritical, string, NULL);
        memcpy(units, chars, 2 * length);
        JNI(ReleaseStringCritical, string, chars);
    } else {
        BYTES(bytes, string);
        return JNI(NewStringUTF, bytes);
    }
    return JNI(NewString, units, length);
}

NATIVE(jobject, substring, jstring string, jint start, jint length, jboolean is_utf) {
    jchar units[64];
    char bytes[64];
    memset(bytes, 'x', sizeof bytes);
    is_utf ? JNI(GetStringUTFRegion, string, start, length, bytes) : JNI(GetStringRegion, string, start, length, units);
    return JNI(ExceptionCheck) ? NULL : is_utf ? JNI(NewStringUTF, bytes) : JNI(NewString, units, length);
}

NATIVE(jobject, wrap, jlong capacity) {
    static char memory[] = "memory";
    return JNI(NewDirectByteBuffer, memory, capacity);
}

NATIVE(jobject, inspect, jobject buffer) {
    char *address = JNI(GetDirectBufferAddress, buffer);
    return TEXT("%c %ld", address ? *address : '-', JNI(GetDirectBufferCapacity, buffer));
}
