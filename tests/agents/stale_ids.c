/* The native half of StaleIds.java. */
#include "agent.h"

#include <stdint.h>

NATIVE(jlong, StaleIds_idOf, jobject reflected) {
    return (intptr_t)(*jni)->FromReflectedMethod(jni, reflected);
}

NATIVE(jint, StaleIds_setBreakpoint, jlong id, jboolean is_set) {
    jmethodID method = (jmethodID)(intptr_t)id;
    return is_set ? CALL(SetBreakpoint, method, 0) : CALL(ClearBreakpoint, method, 0);
}

NATIVE(jintArray, StaleIds_errorsOf, jlong id) {
    jmethodID method = (jmethodID)(intptr_t)id;
    jclass declarer;
    jint number;
    jint errors[] = {CALL(GetMethodName, method, NULL, NULL, NULL),
                     CALL(GetMethodDeclaringClass, method, &declarer),
                     CALL(GetMaxLocals, method, &number)};
    jsize count = sizeof errors / sizeof *errors;
    jintArray array = (*jni)->NewIntArray(jni, count);
    (*jni)->SetIntArrayRegion(jni, array, 0, count, errors);
    return array;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    open_environment(vm);
    jvmtiCapabilities capabilities = {.can_generate_breakpoint_events = 1};
    MUST(AddCapabilities, &capabilities);
    return JNI_OK;
}
