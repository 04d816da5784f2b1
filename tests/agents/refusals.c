/* Calls every function of generated.h in every phase, with no capability and all arguments zero.
 * It writes which calls were refused for their phase or for a capability to the file that its
 * options name. It runs on HotSpot too. */
#include "agent.h"

typedef jvmtiError (*AnyFunction)(jvmtiEnv *, long, long, long, long, long, long);

static FILE *report;

static void record(const char *phase, const char *name, jvmtiError error) {
    const char *verdict = error == JVMTI_ERROR_WRONG_PHASE               ? "wrong phase"
                          : error == JVMTI_ERROR_MUST_POSSESS_CAPABILITY ? "needs a capability"
                                                                         : "admitted";
    fprintf(report, "%s %s: %s\n", phase, name, verdict);
}

static void call_everything(const char *phase) {
#define FUNCTION(name)                                                                             \
    record(phase, #name, ((AnyFunction)(void (*)(void))(*jvmti)->name)(jvmti, 0, 0, 0, 0, 0, 0));
#include "generated.h"
}

static void JNICALL on_start(jvmtiEnv *env, JNIEnv *jni) { call_everything("start"); }

static void JNICALL on_init(jvmtiEnv *env, JNIEnv *jni, jthread thread) {
    call_everything("live");
    for (int event = JVMTI_MIN_EVENT_TYPE_VAL; event <= JVMTI_MAX_EVENT_TYPE_VAL; event++) {
        char name[32];
        snprintf(name, sizeof name, "event %d", event);
        record("live", name, CALL(SetEventNotificationMode, JVMTI_ENABLE, event, NULL));
    }
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    open_environment(vm);
    REQUIRE((report = fopen(options, "w")) != NULL);
    call_everything("onload");

    jvmtiEventCallbacks callbacks = {.VMStart = on_start, .VMInit = on_init};
    MUST(SetEventCallbacks, &callbacks, sizeof callbacks);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_VM_START, NULL);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL);
    return JNI_OK;
}

JNIEXPORT void JNICALL Agent_OnUnload(JavaVM *vm) {
    call_everything("dead");
    REQUIRE(fclose(report) == 0);
}
