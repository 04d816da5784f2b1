/* Checks the layouts that the Rust side uses, listed in generated.h, against the JDK's jvmti.h.
 * It compiles and loads only if they agree. */
#include "agent.h"

#include <stddef.h>
#include <stdint.h>

#define STRUCT(type, size, alignment)                                                              \
    _Static_assert(sizeof(type) == (size) && _Alignof(type) == (alignment), #type);
#define FIELD(type, field, offset) _Static_assert(offsetof(type, field) == (offset), #field);
#define CONSTANT(name, value) _Static_assert((name) == (value), #name);

/* C cannot take the offset of a bit-field, so these are checked when the agent loads. */
#define CAPABILITY(field, mask)                                                                    \
    {                                                                                              \
        jvmtiCapabilities capabilities = {.field = 1};                                             \
        uint64_t expected[2] = {mask, 0};                                                          \
        REQUIRE(memcmp(&capabilities, expected, sizeof capabilities) == 0);                        \
    }

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
#include "generated.h"

    jint version;
    open_environment(vm);
    MUST(GetVersionNumber, &version);
    REQUIRE(version == JVMTI_VERSION);

    /* No slot of the JNI table is left out, which an agent would meet as a call through null. */
    JNIEnv *jni;
    REQUIRE((*vm)->GetEnv(vm, (void **)&jni, JNI_VERSION_24) == JNI_OK);
    void *slots[sizeof **jni / sizeof(void *)];
    memcpy(slots, *jni, sizeof slots);
    size_t reserved_slots = offsetof(struct JNINativeInterface_, GetVersion) / sizeof(void *);
    for (size_t slot = 0; slot < sizeof slots / sizeof(void *); slot++) {
        REQUIRE((slots[slot] == NULL) == (slot < reserved_slots));
    }
    return JNI_OK;
}
