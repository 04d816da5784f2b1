/* Keeps a journal of what it is told. generated.h may define a fault for it to have. */
#include "agent.h"
#include "generated.h"

static char journal[256];

JNIEXPORT const char *life_cycle_journal(void) { return journal; }

static void note(const char *entry) {
    size_t used = strlen(journal);
    snprintf(journal + used, sizeof journal - used, "%s;", entry);
}

static void JNICALL on_init(jvmtiEnv *env, JNIEnv *jni, jthread thread) { note("init"); }

static void JNICALL on_death(jvmtiEnv *env, JNIEnv *jni) { note("death"); }

#ifndef RESULT
#define RESULT JNI_OK
#endif

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    open_environment(vm);
    note(options);
    jvmtiEventCallbacks callbacks = {.VMInit = on_init, .VMDeath = on_death};
    MUST(SetEventCallbacks, &callbacks, sizeof callbacks);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, NULL);
    return RESULT;
}

JNIEXPORT void JNICALL Agent_OnUnload(JavaVM *vm) { note("unload"); }
