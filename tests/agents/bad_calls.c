/* Makes wrong calls, and prints each one that does not get the code that JVMTI specifies. */
#include "agent.h"

static int calls;

/* An environment with no capabilities. */
static jvmtiEnv *bare;

#define EXPECT_IN(env, code, function, ...)                                                        \
    expect(JVMTI_ERROR_##code, (*env)->function(env, __VA_ARGS__), #function "(" #__VA_ARGS__ ")")
#define EXPECT(...) EXPECT_IN(jvmti, __VA_ARGS__)

static void expect(jvmtiError wanted, jvmtiError error, const char *call) {
    calls++;
    if (error != wanted) printf("%s returned %d, not %d\n", call, error, wanted);
    fflush(stdout);
}

/* Room for the answers. */
static jint number;
static jlong wide;
static jobject object;
static char *text;
static jmethodID method;
static jvmtiFrameInfo frames[32];

static jmethodID park_with(JNIEnv *jni, jclass own) {
    return (*jni)->GetStaticMethodID(jni, own, "parkWith", "(IJLjava/lang/String;)V");
}

static void on_frames(jthread parked, jmethodID known, jobject not_a_string) {
    jint count, depth = 0;
    MUST(GetStackTrace, parked, 0, 32, frames, &count);
    while (frames[depth].method != known) REQUIRE(++depth < count);

    EXPECT(ILLEGAL_ARGUMENT, GetFrameLocation, parked, -1, &method, &wide);
    EXPECT(NO_MORE_FRAMES, GetFrameLocation, parked, count, &method, &wide);
    EXPECT(ILLEGAL_ARGUMENT, GetStackTrace, parked, 0, -1, frames, &number);
    EXPECT(ILLEGAL_ARGUMENT, GetStackTrace, parked, 99, 1, frames, &number);
    EXPECT(ILLEGAL_ARGUMENT, GetStackTrace, parked, -99, 1, frames, &number);
    EXPECT(ILLEGAL_ARGUMENT, NotifyFramePop, parked, -1);
    EXPECT(NO_MORE_FRAMES, NotifyFramePop, parked, count);

    EXPECT(NONE, GetLocalInt, parked, depth, 0, &number);
    EXPECT(NONE, GetLocalLong, parked, depth, 1, &wide);
    REQUIRE(number == 1 && wide == 2);
    EXPECT(NULL_POINTER, GetLocalInt, parked, depth, 0, NULL);
    EXPECT(ILLEGAL_ARGUMENT, GetLocalInt, parked, -1, 0, &number);
    EXPECT(NO_MORE_FRAMES, GetLocalInt, parked, count, 0, &number);
    EXPECT(INVALID_SLOT, GetLocalInt, parked, depth, -1, &number);
    EXPECT(INVALID_SLOT, GetLocalInt, parked, depth, 4, &number);
    EXPECT(INVALID_SLOT, GetLocalLong, parked, depth, 3, &wide);
    EXPECT(INVALID_SLOT, GetLocalInstance, parked, depth, &object);
    EXPECT(TYPE_MISMATCH, GetLocalInt, parked, depth, 3, &number);
    EXPECT(TYPE_MISMATCH, GetLocalObject, parked, depth, 0, &object);
    EXPECT(TYPE_MISMATCH, GetLocalLong, parked, depth, 0, &wide);
    if (frames[0].location == -1) {
        EXPECT(OPAQUE_FRAME, GetLocalInt, parked, 0, 0, &number);
        EXPECT(OPAQUE_FRAME, NotifyFramePop, parked, 0);
        EXPECT(OPAQUE_FRAME, PopFrame, parked);
        EXPECT(OPAQUE_FRAME, ForceEarlyReturnVoid, parked);
        if (not_a_string == NULL) return;
        EXPECT(TYPE_MISMATCH, SetLocalInt, parked, depth, 3, 1);
        EXPECT(TYPE_MISMATCH, SetLocalObject, parked, depth, 0, NULL);
        EXPECT(TYPE_MISMATCH, SetLocalObject, parked, depth, 3, not_a_string);
    }
}

NATIVE(void, BadCalls_onThreads, jthread unstarted, jthread dead, jthread parked) {
    jthread not_alive[] = {unstarted, dead};
    for (int index = 0; index < 2; index++) {
        jthread thread = not_alive[index];
        jobject *monitors;
        EXPECT(NONE, GetThreadState, thread, &number);
        REQUIRE(number == (index == 0 ? 0 : JVMTI_THREAD_STATE_TERMINATED));
        EXPECT(THREAD_NOT_ALIVE, SuspendThread, thread);
        EXPECT(THREAD_NOT_ALIVE, ResumeThread, thread);
        EXPECT(THREAD_NOT_ALIVE, InterruptThread, thread);
        EXPECT(THREAD_NOT_ALIVE, GetFrameCount, thread, &number);
        EXPECT(THREAD_NOT_ALIVE, GetStackTrace, thread, 0, 1, frames, &number);
        EXPECT(THREAD_NOT_ALIVE, GetLocalInt, thread, 0, 0, &number);
        EXPECT(THREAD_NOT_ALIVE, GetOwnedMonitorInfo, thread, &number, &monitors);
        EXPECT(THREAD_NOT_ALIVE, SetThreadLocalStorage, thread, &number);
    }

    jvmtiThreadInfo info;
    jvmtiThreadGroupInfo group;
    EXPECT(INVALID_THREAD, GetThreadInfo, own, &info);
    EXPECT(INVALID_THREAD, GetFrameCount, own, &number);
    EXPECT(INVALID_THREAD, SuspendThread, own);
    EXPECT(INVALID_THREAD, SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_BREAKPOINT, own);
    EXPECT(INVALID_THREAD_GROUP, GetThreadGroupInfo, NULL, &group);
    EXPECT(ILLEGAL_ARGUMENT, SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, parked);
    EXPECT(NULL_POINTER, GetThreadInfo, parked, NULL);
    EXPECT(NULL_POINTER, GetFrameCount, parked, NULL);
    EXPECT(NULL_POINTER, GetStackTrace, parked, 0, 1, NULL, &number);
    EXPECT_IN(bare, MUST_POSSESS_CAPABILITY, SuspendThread, parked);
    EXPECT_IN(bare, MUST_POSSESS_CAPABILITY, GetLocalInt, parked, 0, 0, &number);
    EXPECT_IN(bare, MUST_POSSESS_CAPABILITY, PopFrame, parked);

    EXPECT(THREAD_NOT_SUSPENDED, ResumeThread, parked);
    EXPECT(THREAD_NOT_SUSPENDED, PopFrame, parked);
    EXPECT(THREAD_NOT_SUSPENDED, ForceEarlyReturnInt, parked, 0);
    EXPECT(THREAD_NOT_SUSPENDED, NotifyFramePop, parked, 0);
    EXPECT(NONE, SuspendThread, parked);
    EXPECT(THREAD_SUSPENDED, SuspendThread, parked);
    /* HotSpot refuses every write to a parked virtual thread, as JVMTI allows. */
    on_frames(parked, park_with(jni, own), (*jni)->IsVirtualThread(jni, parked) ? NULL : own);
    EXPECT(NONE, ResumeThread, parked);
}

NATIVE(void, BadCalls_onClasses, jclass primitive, jclass array) {
    jmethodID known = park_with(jni, own);
    jmethodID native = (*jni)->GetStaticMethodID(jni, own, "calls", "()I");
    jfieldID field = (*jni)->GetStaticFieldID(jni, own, "field", "I");
    jobject string = (*jni)->NewStringUTF(jni, "no class");
    jvmtiLineNumberEntry *lines;
    jvmtiMonitorUsage usage;

    EXPECT(INVALID_CLASS, GetClassSignature, NULL, &text, NULL);
    EXPECT(INVALID_CLASS, GetClassSignature, string, &text, NULL);
    EXPECT(NULL_POINTER, GetClassModifiers, own, NULL);
    EXPECT(ABSENT_INFORMATION, GetSourceFileName, primitive, &text);
    EXPECT(ABSENT_INFORMATION, GetSourceFileName, array, &text);
    EXPECT(INVALID_METHODID, GetMethodName, NULL, &text, NULL, NULL);
    EXPECT(INVALID_FIELDID, GetFieldModifiers, own, NULL, &number);
    EXPECT(NATIVE_METHOD, GetLineNumberTable, native, &number, &lines);
    EXPECT(NATIVE_METHOD, GetMaxLocals, native, &number);
    EXPECT(INVALID_OBJECT, GetTag, NULL, &wide);
    EXPECT(INVALID_OBJECT, GetObjectHashCode, NULL, &number);
    EXPECT(INVALID_OBJECT, GetObjectMonitorUsage, NULL, &usage);

    EXPECT(INVALID_LOCATION, SetBreakpoint, known, -1);
    EXPECT(INVALID_LOCATION, SetBreakpoint, known, 9999);
    EXPECT(NOT_FOUND, ClearBreakpoint, known, 0);
    EXPECT(NONE, SetBreakpoint, known, 0);
    EXPECT(DUPLICATE, SetBreakpoint, known, 0);
    EXPECT(NONE, ClearBreakpoint, known, 0);
    EXPECT(NOT_FOUND, ClearFieldAccessWatch, own, field);
    EXPECT(NONE, SetFieldAccessWatch, own, field);
    EXPECT(DUPLICATE, SetFieldAccessWatch, own, field);
    EXPECT(NONE, ClearFieldAccessWatch, own, field);

    EXPECT(INVALID_EVENT_TYPE, SetEventNotificationMode, JVMTI_ENABLE, 999, NULL);
    EXPECT(ILLEGAL_ARGUMENT, GenerateEvents, JVMTI_EVENT_COMPILED_METHOD_UNLOAD);
    EXPECT(MUST_POSSESS_CAPABILITY, GenerateEvents, JVMTI_EVENT_COMPILED_METHOD_LOAD);
    EXPECT(NONE, GenerateEvents, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
    EXPECT(WRONG_PHASE, SetSystemProperty, "java.class.path", "");
    EXPECT(NOT_AVAILABLE, GetSystemProperty, "no.such.property", &text);
    EXPECT_IN(bare, MUST_POSSESS_CAPABILITY, SetBreakpoint, known, 0);
    EXPECT_IN(bare, MUST_POSSESS_CAPABILITY, SetTag, string, 1);
    EXPECT_IN(bare, MUST_POSSESS_CAPABILITY, GetLineNumberTable, known, &number, &lines);
    EXPECT_IN(bare, MUST_POSSESS_CAPABILITY, SetEventNotificationMode, JVMTI_ENABLE,
              JVMTI_EVENT_SINGLE_STEP, NULL);
    EXPECT(MUST_POSSESS_CAPABILITY, RedefineClasses, 0, NULL);
}

NATIVE(jint, BadCalls_calls) { return calls; }

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    open_environment(vm);
    bare = jvmti;
    open_environment(vm);
    jvmtiCapabilities capabilities = {
        .can_support_virtual_threads = 1,      .can_suspend = 1,
        .can_signal_thread = 1,                .can_access_local_variables = 1,
        .can_generate_frame_pop_events = 1,    .can_pop_frame = 1,
        .can_force_early_return = 1,           .can_get_owned_monitor_info = 1,
        .can_get_monitor_info = 1,             .can_generate_breakpoint_events = 1,
        .can_generate_field_access_events = 1, .can_get_source_file_name = 1,
        .can_get_line_numbers = 1,             .can_tag_objects = 1,
    };
    MUST(AddCapabilities, &capabilities);

    jclass *classes;
    EXPECT(WRONG_PHASE, GetAllThreads, &number, &classes);
    EXPECT(WRONG_PHASE, GetLoadedClasses, &number, &classes);
    EXPECT(WRONG_PHASE, GetFrameCount, NULL, &number);
    return JNI_OK;
}

JNIEXPORT void JNICALL Agent_OnUnload(JavaVM *vm) { EXPECT(WRONG_PHASE, GetFrameCount, NULL, &number); }
