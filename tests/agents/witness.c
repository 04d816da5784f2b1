/* Reports on Witnessed.java. Several copies load at once, and each must see its own events, tags
 * and storage alone. Its options are its number; number 0 refuses to load. */
#include "agent.h"

#include <stdatomic.h>
#include <stdint.h>

static intptr_t number;
static jclass late;
static atomic_int hooked, threads, own_storage, exits, collections;

#define SAY(format, ...) (printf("agent %d: " format "\n", (int)number, ##__VA_ARGS__), fflush(stdout))

static void JNICALL on_init(jvmtiEnv *env, JNIEnv *jni, jthread thread) { SAY("init"); }

static void JNICALL on_class_file(jvmtiEnv *env, JNIEnv *jni, jclass redefined, jobject loader,
                                  const char *name, jobject domain, jint length,
                                  const unsigned char *bytes, jint *new_length,
                                  unsigned char **new_bytes) {
    hooked += name != NULL && strcmp(name, "Witnessed$Late") == 0;
}

static void JNICALL on_prepare(jvmtiEnv *env, JNIEnv *jni, jthread thread, jclass class) {
    char *signature;
    MUST(GetClassSignature, class, &signature, NULL);
    if (strcmp(signature, "LWitnessed$Late;") == 0) {
        late = (*jni)->NewGlobalRef(jni, class);
        MUST(SetTag, class, 100 + number);
    }
    MUST(Deallocate, (unsigned char *)signature);
}

/* Agent 1 follows the first thread alone, agent 2 the first two, and so on. */
static void JNICALL on_start(jvmtiEnv *env, JNIEnv *jni, jthread thread) {
    MUST(SetThreadLocalStorage, thread, (void *)number);
    if (threads++ < number) {
        MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_METHOD_EXIT, thread);
    }
}

static void JNICALL on_exit_from(jvmtiEnv *env, JNIEnv *jni, jthread thread, jmethodID method,
                                 jboolean has_thrown, jvalue result) {
    jclass class;
    MUST(GetMethodDeclaringClass, method, &class);
    if (!(*jni)->IsSameObject(jni, class, late)) return;
    void *stored;
    MUST(GetThreadLocalStorage, thread, &stored);
    own_storage += stored == (void *)number;
    exits++;
}

static void JNICALL on_collection(jvmtiEnv *env) { collections++; }

static void JNICALL on_death(jvmtiEnv *env, JNIEnv *jni) {
    jlong tag;
    MUST(GetTag, late, &tag);
    SAY("hooked %d, tag %d, threads %d, exits %d, own storage %d, collected %d", hooked, (int)tag,
        threads, exits, own_storage, collections > 0);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    number = atoi(options);
    if (number == 0) return JNI_ERR;
    open_environment(vm);
    jvmtiCapabilities capabilities = {.can_support_virtual_threads = 1,
                                      .can_tag_objects = 1,
                                      .can_generate_method_exit_events = 1,
                                      .can_generate_garbage_collection_events = 1};
    MUST(AddCapabilities, &capabilities);
    jvmtiEventCallbacks callbacks = {.VMInit = on_init,
                                     .ClassFileLoadHook = on_class_file,
                                     .ClassPrepare = on_prepare,
                                     .VirtualThreadStart = on_start,
                                     .MethodExit = on_exit_from,
                                     .GarbageCollectionFinish = on_collection,
                                     .VMDeath = on_death};
    MUST(SetEventCallbacks, &callbacks, sizeof callbacks);
    jvmtiEvent events[] = {JVMTI_EVENT_VM_INIT,       JVMTI_EVENT_CLASS_FILE_LOAD_HOOK,
                           JVMTI_EVENT_CLASS_PREPARE, JVMTI_EVENT_VIRTUAL_THREAD_START,
                           JVMTI_EVENT_VM_DEATH,      JVMTI_EVENT_GARBAGE_COLLECTION_FINISH};
    for (size_t index = 0; index < sizeof events / sizeof *events; index++) {
        MUST(SetEventNotificationMode, JVMTI_ENABLE, events[index], NULL);
    }
    SAY("load");
    return JNI_OK;
}

JNIEXPORT void JNICALL Agent_OnUnload(JavaVM *vm) { SAY("unload"); }
