#include "natives.h"
#define PROGRAM Calls

/* More integers and more floats than either target has registers for. */
#define MANY "(ZBCSIJLjava/lang/Object;FDFDFDFDFDS)"
#define LISTED(l) JNI_TRUE, -2, 0xffee, -300, -4, (jlong) 5 << 40, l, 1.5f, 2.5, 3.5f, 4.5, 5.5f, 6.5, 7.5f, 8.5, 9.5f, 10.5, -11
#define ARRAY(object) (jvalue[]) { \
    {.z = JNI_TRUE}, {.b = -2}, {.c = 0xffee}, {.s = -300}, {.i = -4}, {.j = (jlong) 5 << 40}, {.l = object}, {.f = 1.5f}, \
    {.d = 2.5}, {.f = 3.5f}, {.d = 4.5}, {.f = 5.5f}, {.d = 6.5}, {.f = 7.5f}, {.d = 8.5}, {.f = 9.5f}, {.d = 10.5}, {.s = -11} }

/* Ways 0 to 2 are virtual, 3 to 5 are not, and 6 to 8 are static. Of each three, the arguments are
   given directly, in a va_list, and in an array. */
#define CALL(Type, suffix, way, target, class, id, ...) \
    ((way) < 3 ? JNI(Call##Type##Method##suffix, target, id, __VA_ARGS__) \
   : (way) < 6 ? JNI(CallNonvirtual##Type##Method##suffix, target, class, id, __VA_ARGS__) \
               : JNI(CallStatic##Type##Method##suffix, class, id, __VA_ARGS__))

#define FAMILY(Type, type, descriptor) \
    static type with_list_##Type(JNIEnv *env, int way, jobject target, jclass class, jmethodID id, ...) { \
        va_list list; \
        va_start(list, id); \
        return CALL(Type, V, way, target, class, id, list); \
    } \
    NATIVE(type, echo##Type, jint way, jobject target, jobject method, jobject object) { \
        jmethodID id = JNI(FromReflectedMethod, method); \
        return way % 3 == 0 ? CALL(Type, , way, target, own, id, LISTED(object)) \
             : way % 3 == 1 ? with_list_##Type(env, way, target, own, id, LISTED(object)) \
                            : CALL(Type, A, way, target, own, id, ARRAY(object)); \
    }

PRIMITIVES(FAMILY)
FAMILY(Object, jobject, "")
FAMILY(Void, void, "")

static jobject new_with_list(JNIEnv *env, jclass class, jmethodID id, ...) {
    va_list list;
    va_start(list, id);
    jobject made = JNI(NewObjectV, class, id, list);
    va_end(list);
    return made;
}

NATIVE(jobject, construct, jint way, jclass class) {
    jmethodID id = JNI(GetMethodID, class, "<init>", MANY "V");
    return way == 0 ? JNI(NewObject, class, id, LISTED(own))
         : way == 1 ? new_with_list(env, class, id, LISTED(own))
                    : JNI(NewObjectA, class, id, ARRAY(NULL));
}

NATIVE(jobject, allocate, jclass class) { return JNI(AllocObject, class); }

NATIVE(jobject, describe, jboolean z, jbyte b, jchar c, jshort s, jint i, jlong j, jobject l, jobject null, jfloat f1,
       jdouble d1, jfloat f2, jdouble d2, jfloat f3, jdouble d3, jfloat f4, jdouble d4, jfloat f5, jdouble d5, jbyte last) {
    return TEXT("%d %d %d %d %d %ld %d %d %g %g %g %g %g %g %g %g %g %g %d", z, b, c, s, i, j, JNI(GetStringLength, l),
                null == NULL, f1, d1, f2, d2, f3, d3, f4, d4, f5, d5, last);
}

NATIVE(jboolean, anyByteIsTrue) { return 2; }

JNIEXPORT jobject JNICALL Java_Calls_runAndReturnSelf(JNIEnv *env, jobject self, jobject runnable) {
    run(env, runnable);
    return self;
}
