/* The native half of Probed.java: it asks for events, and keeps a journal of those in that class. */
#include "agent.h"

static char journal[4096];
static jclass program;

#define NOTE(...) snprintf(journal + strlen(journal), sizeof journal - strlen(journal), __VA_ARGS__)

static void note_in(JNIEnv *jni, const char *what, jmethodID method) {
    jclass holder;
    char *name;
    MUST(GetMethodDeclaringClass, method, &holder);
    MUST(GetMethodName, method, &name, NULL, NULL);
    if ((*jni)->IsSameObject(jni, holder, program)) NOTE("%s %s; ", what, name);
    MUST(Deallocate, (unsigned char *)name);
}

static void JNICALL on_entry(jvmtiEnv *env, JNIEnv *jni, jthread thread, jmethodID method) {
    note_in(jni, "enter", method);
}

static void JNICALL on_pop(jvmtiEnv *env, JNIEnv *jni, jthread thread, jmethodID method, jboolean threw) {
    note_in(jni, threw ? "thrown out of" : "pop", method);
}

static void JNICALL on_write(jvmtiEnv *env, JNIEnv *jni, jthread thread, jmethodID method,
                             jlocation location, jclass holder, jobject object, jfieldID field,
                             char type, jvalue value) {
    NOTE("write %d; ", value.i);
}

static void JNICALL on_throw(jvmtiEnv *env, JNIEnv *jni, jthread thread, jmethodID method,
                             jlocation location, jobject exception, jmethodID catcher, jlocation start) {
    note_in(jni, "throw in", method);
}

static void JNICALL on_catch(jvmtiEnv *env, JNIEnv *jni, jthread thread, jmethodID method,
                             jlocation location, jobject exception) {
    note_in(jni, "catch in", method);
}

static void JNICALL on_breakpoint(jvmtiEnv *env, JNIEnv *jni, jthread thread, jmethodID method,
                                  jlocation location) {
    NOTE("break at %d; ", (int)location);
    if (location == 1) {
        MUST(ForceEarlyReturnInt, thread, 7);
        NOTE("a second return is refused: %d; ", CALL(ForceEarlyReturnInt, thread, 8) != JVMTI_ERROR_NONE);
    }
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    open_environment(vm);
    jvmtiCapabilities capabilities = {
        .can_generate_method_entry_events = 1,
        .can_generate_frame_pop_events = 1,
        .can_generate_field_modification_events = 1,
        .can_generate_exception_events = 1,
        .can_generate_breakpoint_events = 1,
        .can_force_early_return = 1,
    };
    jvmtiEventCallbacks callbacks = {.MethodEntry = on_entry, .FramePop = on_pop, .Exception = on_throw,
                                     .ExceptionCatch = on_catch, .FieldModification = on_write,
                                     .Breakpoint = on_breakpoint};
    MUST(AddCapabilities, &capabilities);
    MUST(SetEventCallbacks, &callbacks, sizeof callbacks);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_FRAME_POP, NULL);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_FIELD_MODIFICATION, NULL);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_BREAKPOINT, NULL);
    return JNI_OK;
}

NATIVE(jstring, Probed_takeJournal) {
    if (!program) program = (*jni)->NewGlobalRef(jni, own);
    jstring text = (*jni)->NewStringUTF(jni, journal);
    journal[0] = 0;
    return text;
}

NATIVE(void, Probed_listen, jint event, jthread thread, jboolean on) {
    MUST(SetEventNotificationMode, on, event, thread);
}

NATIVE(void, Probed_awaitPop, jint depth) { MUST(NotifyFramePop, NULL, depth); }

NATIVE(void, Probed_watch, jstring name, jboolean on) {
    jfieldID field = (*jni)->GetStaticFieldID(jni, own, (*jni)->GetStringUTFChars(jni, name, NULL), "I");
    if (on) MUST(SetFieldModificationWatch, own, field);
    else MUST(ClearFieldModificationWatch, own, field);
}

NATIVE(void, Probed_breakAt, jint location, jboolean on) {
    jmethodID method = (*jni)->GetStaticMethodID(jni, own, "twice", "(I)I");
    if (on) MUST(SetBreakpoint, method, location);
    else MUST(ClearBreakpoint, method, location);
}

NATIVE(void, Probed_swallow, jboolean throws_again) {
    (*jni)->CallStaticVoidMethod(jni, own, (*jni)->GetStaticMethodID(jni, own, "fail", "()V"));
    jthrowable failure = (*jni)->ExceptionOccurred(jni);
    (*jni)->ExceptionClear(jni);
    if (throws_again) (*jni)->Throw(jni, failure);
}

/* For a VM that has loaded this library as no agent. */
NATIVE(jboolean, Probed_offersLocals) {
    JavaVM *vm;
    jvmtiCapabilities offered;
    (*jni)->GetJavaVM(jni, &vm);
    open_environment(vm);
    MUST(GetPotentialCapabilities, &offered);
    return offered.can_access_local_variables;
}
