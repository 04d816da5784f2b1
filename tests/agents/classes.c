/* Prints all that JVMTI says of classes, their members and modules, and the VM's settings. */
#include "agent.h"

static const char *or_none(const char *text) { return text ? text : "-"; }

static const char *signature_of(jclass class) {
    char *signature;
    MUST(GetClassSignature, class, &signature, NULL);
    return signature;
}

static unsigned checksum(const unsigned char *bytes, jint count) {
    unsigned sum = 0;
    while (count--) sum = sum * 31 + *bytes++;
    return sum;
}

static void report(const char *event, jclass class) {
    jint status;
    if (!strstr(signature_of(class), "LDescribed$Late")) return;
    MUST(GetClassStatus, class, &status);
    printf("%s %s status %d\n", event, signature_of(class), status);
}

static void JNICALL loaded(jvmtiEnv *env, JNIEnv *jni, jthread thread, jclass class) {
    report("load", class);
}

static void JNICALL prepared(jvmtiEnv *env, JNIEnv *jni, jthread thread, jclass class) {
    report("prepare", class);
    /* Looking a member up initialises the class, from inside its own event. */
    if (strcmp(signature_of(class), "LDescribed$LateUsed;") == 0) {
        REQUIRE((*jni)->GetMethodID(jni, class, "<init>", "()V"));
        report("used", class);
    }
    if (strcmp(signature_of(class), "LDescribed$LateRaced;") == 0) {
        jclass outer = (*jni)->FindClass(jni, "Described");
        jmethodID race = (*jni)->GetStaticMethodID(jni, outer, "race", "()V");
        (*jni)->CallStaticVoidMethod(jni, outer, race);
        report("raced", class);
    }
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    open_environment(vm);
    jvmtiCapabilities wanted = {
        .can_get_bytecodes = 1, .can_get_constant_pool = 1, .can_get_line_numbers = 1,
        .can_get_source_file_name = 1, .can_get_source_debug_extension = 1,
        .can_get_synthetic_attribute = 1, .can_maintain_original_method_order = 1,
        .can_access_local_variables = 1, .can_get_current_thread_cpu_time = 1};
    MUST(AddCapabilities, &wanted);
    jvmtiEventCallbacks callbacks = {.ClassLoad = loaded, .ClassPrepare = prepared};
    MUST(SetEventCallbacks, &callbacks, sizeof callbacks);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_CLASS_LOAD, NULL);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_CLASS_PREPARE, NULL);

    char *value;
    MUST(GetSystemProperty, "given", &value);
    MUST(SetSystemProperty, "given", "changed");
    printf("property %s, absent %d, fixed %d\n", value, CALL(GetSystemProperty, "absent", &value),
           CALL(SetSystemProperty, "java.vm.name", "other"));
    MUST(AddToSystemClassLoaderSearch, "added-early");
    return JNI_OK;
}

static void describe_method(jmethodID method) {
    char *name, *signature, *generic;
    jint flags, locals = 0, arguments = 0, count = 0;
    jboolean is_native, is_synthetic, is_obsolete;
    jlocation start = 0, end = 0;
    unsigned char *bytes = NULL;
    jclass class;
    MUST(GetMethodName, method, &name, &signature, &generic);
    MUST(GetMethodDeclaringClass, method, &class);
    MUST(GetMethodModifiers, method, &flags);
    MUST(IsMethodNative, method, &is_native);
    MUST(IsMethodSynthetic, method, &is_synthetic);
    MUST(IsMethodObsolete, method, &is_obsolete);
    printf("  %s%s%s %s %#x %d%d%d", signature_of(class), name, signature, or_none(generic), flags,
           is_native, is_synthetic, is_obsolete);
    printf(" codes %d", CALL(GetArgumentsSize, method, &arguments));
    printf(" %d", CALL(GetMaxLocals, method, &locals));
    printf(" %d", CALL(GetMethodLocation, method, &start, &end));
    printf(" %d", CALL(GetBytecodes, method, &count, &bytes));
    /* What an abstract method has for locals is not specified. */
    printf(" sizes %d %d %ld..%ld %d %x\n", arguments, count ? locals : 0, start, end, count,
           checksum(bytes, count));

    jvmtiLineNumberEntry *lines;
    count = 0;
    printf("    lines %d:", CALL(GetLineNumberTable, method, &count, &lines));
    for (; count--; lines++) printf(" %ld=%d", lines->start_location, lines->line_number);
    jvmtiLocalVariableEntry *row;
    count = 0;
    printf("\n    variables %d:", CALL(GetLocalVariableTable, method, &count, &row));
    for (; count--; row++) {
        printf(" %s %s %s %d %ld+%d", row->name, row->signature, or_none(row->generic_signature),
               row->slot, row->start_location, row->length);
    }
    puts("");
}

static void describe_field(jclass class, jfieldID field) {
    char *name, *signature, *generic;
    jint flags;
    jboolean is_synthetic;
    jclass declarer;
    MUST(GetFieldName, class, field, &name, &signature, &generic);
    MUST(GetFieldDeclaringClass, class, field, &declarer);
    MUST(GetFieldModifiers, class, field, &flags);
    MUST(IsFieldSynthetic, class, field, &is_synthetic);
    printf("  %s%s %s %s %#x %d\n", signature_of(declarer), name, signature, or_none(generic), flags,
           is_synthetic);
}

static int is_among(JNIEnv *jni, jobject object, jint count, jobject *list) {
    int found = 0;
    while (count--) found += (*jni)->IsSameObject(jni, object, list[count]);
    return found;
}

NATIVE(void, Described_describe, jclass class) {
    char *signature, *generic, *text = NULL;
    jint status, flags, minor = 0, major = 0, count = 0, size = 0;
    jboolean is_interface, is_array;
    jobject loader, *list;
    unsigned char *bytes;
    MUST(GetClassSignature, class, &signature, &generic);
    MUST(GetClassStatus, class, &status);
    MUST(GetClassModifiers, class, &flags);
    MUST(IsInterface, class, &is_interface);
    MUST(IsArrayClass, class, &is_array);
    MUST(GetClassLoader, class, &loader);
    /* ACC_SUPER is left out: the specification does not say that it counts. */
    printf("%s %s status %d %#x %d%d loader %d\n", signature, or_none(generic), status,
           flags & ~0x20, is_interface, is_array, loader != NULL);
    /* HotSpot refuses some queries about a class whose initialiser has failed. */
    if (status & JVMTI_CLASS_STATUS_ERROR) return;
    printf("  codes %d", CALL(GetClassVersionNumbers, class, &minor, &major));
    printf(" %d", CALL(GetSourceDebugExtension, class, &text));
    printf(" %d", CALL(GetSourceFileName, class, &text));
    printf(" %d", CALL(GetConstantPool, class, &count, &size, &bytes));
    /* HotSpot adds constants of its own to an interface that has default methods. */
    if (is_interface) count = size = 0;
    printf(" file %d.%d %s %d %d\n", major, minor, or_none(text), count, size);
    MUST(GetLoadedClasses, &count, &list);
    printf("  loaded %d", is_among(jni, class, count, list));
    MUST(GetClassLoaderClasses, loader, &count, &list);
    printf(" in its loader %d\n", is_among(jni, class, count, list));

    count = 0;
    printf("  interfaces %d:", CALL(GetImplementedInterfaces, class, &count, &list));
    while (count--) printf(" %s", signature_of(*list++));
    jfieldID *fields;
    count = 0;
    printf("\n  fields %d\n", CALL(GetClassFields, class, &count, &fields));
    while (count--) describe_field(class, *fields++);
    jmethodID *methods;
    count = 0;
    printf("  methods %d\n", CALL(GetClassMethods, class, &count, &methods));
    while (count--) describe_method(*methods++);
}

NATIVE(jstring, Described_signature, jclass class) {
    return (*jni)->NewStringUTF(jni, signature_of(class));
}

NATIVE(void, Described_widen, jobject base, jobject unnamed, jobject loader, jobject other) {
    jobject found, *list;
    jint count;
    MUST(GetNamedModule, NULL, "java/util", &found);
    REQUIRE((*jni)->IsSameObject(jni, found, base));
    MUST(GetNamedModule, loader, "java/util", &found);
    REQUIRE(found == NULL);
    MUST(GetAllModules, &count, &list);
    REQUIRE(is_among(jni, base, count, list) == 1 && is_among(jni, unnamed, count, list) == 1);
    MUST(AddModuleReads, base, unnamed);
    MUST(AddModuleExports, base, "jdk.internal.misc", unnamed);
    MUST(AddModuleOpens, base, "java.util", unnamed);
    MUST(AddModuleUses, base, own);
    MUST(AddModuleOpens, unnamed, "any", base);
    printf("wrong: %d", CALL(AddModuleExports, base, "absent", unnamed));
    printf(" %d", CALL(AddModuleReads, other, base));
    printf(" %d", CALL(AddModuleReads, NULL, base));
    printf(" %d", CALL(AddModuleUses, base, other));
    printf(" %d", CALL(GetNamedModule, other, "", &found));
    printf(" %d", CALL(GetClassStatus, other, &count));
    printf(" %d", CALL(GetClassStatus, NULL, &count));
    printf(" %d", CALL(GetMethodModifiers, NULL, &count));
    printf(" %d", CALL(GetFieldModifiers, own, NULL, &count));
    printf(" %d", CALL(SetSystemProperty, "given", "late"));
    printf(" %d", CALL(AddToBootstrapClassLoaderSearch, "absent.jar"));
    printf(" %d\n", CALL(AddToSystemClassLoaderSearch, "absent.jar"));
}

NATIVE(void, Described_search, jstring jar, jboolean boot) {
    const char *path = (*jni)->GetStringUTFChars(jni, jar, NULL);
    if (boot) MUST(AddToBootstrapClassLoaderSearch, path);
    else MUST(AddToSystemClassLoaderSearch, path);
}

NATIVE(jlong, Described_time, jboolean of_processor) {
    jlong nanos;
    if (of_processor) MUST(GetCurrentThreadCpuTime, &nanos);
    else MUST(GetTime, &nanos);
    return nanos;
}
