/* The native half of Code.java: a profiler's record of where machine code is. */
#include "agent.h"

#include <stdbool.h>

enum { MAX_PIECES = 1 << 14 };

/* The code that has been loaded and not unloaded. */
static struct {
    jmethodID method;
    const void *address;
} pieces[MAX_PIECES];
static int piece_count, stub_count, unload_count;
static jrawMonitorID lock;

static int find(const void *address) {
    for (int index = 0; index < piece_count; index++) {
        if (pieces[index].address == address) return index;
    }
    return -1;
}

/* Checks that the bytes lie in memory that is mapped to be run. */
static void require_executable(const void *address, jint size) {
    FILE *maps = fopen("/proc/self/maps", "r");
    unsigned long start, end, next = (unsigned long)address, last = next + size;
    char rights[5];
    while (next < last && fscanf(maps, "%lx-%lx %4s%*[^\n]", &start, &end, rights) == 3) {
        if (start <= next && next < end && rights[2] == 'x') next = end;
    }
    fclose(maps);
    REQUIRE(size > 0 && next >= last);
}

static void JNICALL on_load(jvmtiEnv *env, jmethodID method, jint size, const void *address,
                            jint map_length, const jvmtiAddrLocationMap *map, const void *notes) {
    /* What a profiler asks in order to name the code. */
    char *name, *signature;
    jclass holder;
    MUST(GetMethodName, method, &name, NULL, NULL);
    MUST(GetMethodDeclaringClass, method, &holder);
    MUST(GetClassSignature, holder, &signature, NULL);
    MUST(Deallocate, (unsigned char *)name);
    MUST(Deallocate, (unsigned char *)signature);
    require_executable(address, size);

    MUST(RawMonitorEnter, lock);
    if (find(address) < 0) {
        REQUIRE(piece_count < MAX_PIECES);
        pieces[piece_count].method = method;
        pieces[piece_count++].address = address;
    }
    MUST(RawMonitorExit, lock);
}

static void JNICALL on_unload(jvmtiEnv *env, jmethodID method, const void *address) {
    MUST(RawMonitorEnter, lock);
    int index = find(address);
    if (index >= 0) {
        REQUIRE(pieces[index].method == method);
        pieces[index] = pieces[--piece_count];
        unload_count++;
    }
    MUST(RawMonitorExit, lock);
}

static void JNICALL on_stub(jvmtiEnv *env, const char *name, const void *address, jint size) {
    REQUIRE(strlen(name) > 0);
    require_executable(address, size);
    MUST(RawMonitorEnter, lock);
    stub_count++;
    MUST(RawMonitorExit, lock);
}

NATIVE(void, Code_listen, jboolean on) {
    jvmtiEventMode mode = on ? JVMTI_ENABLE : JVMTI_DISABLE;
    MUST(SetEventNotificationMode, mode, JVMTI_EVENT_COMPILED_METHOD_LOAD, NULL);
    MUST(SetEventNotificationMode, mode, JVMTI_EVENT_COMPILED_METHOD_UNLOAD, NULL);
    MUST(SetEventNotificationMode, mode, JVMTI_EVENT_DYNAMIC_CODE_GENERATED, NULL);
}

NATIVE(void, Code_regenerate) {
    MUST(RawMonitorEnter, lock);
    piece_count = stub_count = 0;
    MUST(RawMonitorExit, lock);
    MUST(GenerateEvents, JVMTI_EVENT_COMPILED_METHOD_LOAD);
    MUST(GenerateEvents, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
}

NATIVE(jboolean, Code_isLoaded, jobject reflected) {
    jmethodID method = (*jni)->FromReflectedMethod(jni, reflected);
    bool is_loaded = false;
    MUST(RawMonitorEnter, lock);
    for (int index = 0; index < piece_count; index++) is_loaded |= pieces[index].method == method;
    MUST(RawMonitorExit, lock);
    return is_loaded;
}

static jint read_count(const int *count) {
    MUST(RawMonitorEnter, lock);
    jint value = *count;
    MUST(RawMonitorExit, lock);
    return value;
}

NATIVE(jint, Code_stubs) { return read_count(&stub_count); }

NATIVE(jint, Code_unloads) { return read_count(&unload_count); }

NATIVE(jlong, Code_processorTime, jthread thread) {
    jlong nanos;
    jvmtiError error = CALL(GetThreadCpuTime, thread, &nanos);
    return error == JVMTI_ERROR_NONE ? nanos : -(jlong)error;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    open_environment(vm);
    jvmtiCapabilities capabilities = {.can_generate_compiled_method_load_events = 1,
                                      .can_get_thread_cpu_time = 1};
    MUST(AddCapabilities, &capabilities);
    MUST(CreateRawMonitor, "pieces", &lock);
    jvmtiEventCallbacks callbacks = {.CompiledMethodLoad = on_load,
                                     .CompiledMethodUnload = on_unload,
                                     .DynamicCodeGenerated = on_stub};
    MUST(SetEventCallbacks, &callbacks, sizeof callbacks);
    return JNI_OK;
}
