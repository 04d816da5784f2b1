//! The JNI functions that need a JVM. Each names itself and aborts.

use std::io::{self, Write};
use std::mem::MaybeUninit;

use jni_sys::{JNIInvokeInterface_, JNINativeInterface_};

/// Ends the process as `FatalError` does.
pub(super) fn abort(message: &str) -> ! {
    // Not `eprintln!`, whose output a test harness would hold back and the abort would lose.
    let _ = writeln!(io::stderr(), "fatal error in a JVMTI agent: {message}");
    std::process::abort()
}

/// A table of type `$table` that has these functions in its `$version` view, and nulls elsewhere.
macro_rules! table {
    ($table:ty[$version:ident]: $($name:ident)*) => {{
        let mut table = Box::<$table>::new_zeroed();
        $({
            extern "system" fn unsupported() -> ! {
                abort(concat!("it called ", stringify!($name), ", and this host has no JVM"))
            }
            // SAFETY: the slot is a function pointer in the table. On our targets a function may
            // ignore its arguments, and this one has no result to get wrong.
            unsafe {
                let slot = &raw mut (*table.as_mut_ptr()).$version.$name;
                slot.cast::<extern "system" fn() -> !>().write(unsupported);
            }
        })*
        table
    }};
}

pub(super) fn invoke_table() -> Box<MaybeUninit<JNIInvokeInterface_>> {
    table! { JNIInvokeInterface_[v1_4]: DestroyJavaVM }
}

pub(super) fn native_table() -> Box<MaybeUninit<JNINativeInterface_>> {
    table! { JNINativeInterface_[v24]:
        DefineClass FindClass FromReflectedMethod FromReflectedField ToReflectedMethod GetSuperclass
        IsAssignableFrom ToReflectedField Throw ThrowNew AllocObject NewObject NewObjectV NewObjectA
        GetObjectClass IsInstanceOf GetMethodID CallObjectMethod CallObjectMethodV CallObjectMethodA
        CallBooleanMethod CallBooleanMethodV CallBooleanMethodA CallByteMethod CallByteMethodV
        CallByteMethodA CallCharMethod CallCharMethodV CallCharMethodA CallShortMethod
        CallShortMethodV CallShortMethodA CallIntMethod CallIntMethodV CallIntMethodA CallLongMethod
        CallLongMethodV CallLongMethodA CallFloatMethod CallFloatMethodV CallFloatMethodA
        CallDoubleMethod CallDoubleMethodV CallDoubleMethodA CallVoidMethod CallVoidMethodV
        CallVoidMethodA CallNonvirtualObjectMethod CallNonvirtualObjectMethodV
        CallNonvirtualObjectMethodA CallNonvirtualBooleanMethod CallNonvirtualBooleanMethodV
        CallNonvirtualBooleanMethodA CallNonvirtualByteMethod CallNonvirtualByteMethodV
        CallNonvirtualByteMethodA CallNonvirtualCharMethod CallNonvirtualCharMethodV
        CallNonvirtualCharMethodA CallNonvirtualShortMethod CallNonvirtualShortMethodV
        CallNonvirtualShortMethodA CallNonvirtualIntMethod CallNonvirtualIntMethodV
        CallNonvirtualIntMethodA CallNonvirtualLongMethod CallNonvirtualLongMethodV
        CallNonvirtualLongMethodA CallNonvirtualFloatMethod CallNonvirtualFloatMethodV
        CallNonvirtualFloatMethodA CallNonvirtualDoubleMethod CallNonvirtualDoubleMethodV
        CallNonvirtualDoubleMethodA CallNonvirtualVoidMethod CallNonvirtualVoidMethodV
        CallNonvirtualVoidMethodA GetFieldID GetObjectField GetBooleanField GetByteField
        GetCharField GetShortField GetIntField GetLongField GetFloatField GetDoubleField
        SetObjectField SetBooleanField SetByteField SetCharField SetShortField SetIntField
        SetLongField SetFloatField SetDoubleField GetStaticMethodID CallStaticObjectMethod
        CallStaticObjectMethodV CallStaticObjectMethodA CallStaticBooleanMethod
        CallStaticBooleanMethodV CallStaticBooleanMethodA CallStaticByteMethod CallStaticByteMethodV
        CallStaticByteMethodA CallStaticCharMethod CallStaticCharMethodV CallStaticCharMethodA
        CallStaticShortMethod CallStaticShortMethodV CallStaticShortMethodA CallStaticIntMethod
        CallStaticIntMethodV CallStaticIntMethodA CallStaticLongMethod CallStaticLongMethodV
        CallStaticLongMethodA CallStaticFloatMethod CallStaticFloatMethodV CallStaticFloatMethodA
        CallStaticDoubleMethod CallStaticDoubleMethodV CallStaticDoubleMethodA CallStaticVoidMethod
        CallStaticVoidMethodV CallStaticVoidMethodA GetStaticFieldID GetStaticObjectField
        GetStaticBooleanField GetStaticByteField GetStaticCharField GetStaticShortField
        GetStaticIntField GetStaticLongField GetStaticFloatField GetStaticDoubleField
        SetStaticObjectField SetStaticBooleanField SetStaticByteField SetStaticCharField
        SetStaticShortField SetStaticIntField SetStaticLongField SetStaticFloatField
        SetStaticDoubleField NewString GetStringLength GetStringChars ReleaseStringChars
        NewStringUTF GetStringUTFLength GetStringUTFChars ReleaseStringUTFChars GetArrayLength
        NewObjectArray GetObjectArrayElement SetObjectArrayElement NewBooleanArray NewByteArray
        NewCharArray NewShortArray NewIntArray NewLongArray NewFloatArray NewDoubleArray
        GetBooleanArrayElements GetByteArrayElements GetCharArrayElements GetShortArrayElements
        GetIntArrayElements GetLongArrayElements GetFloatArrayElements GetDoubleArrayElements
        ReleaseBooleanArrayElements ReleaseByteArrayElements ReleaseCharArrayElements
        ReleaseShortArrayElements ReleaseIntArrayElements ReleaseLongArrayElements
        ReleaseFloatArrayElements ReleaseDoubleArrayElements GetBooleanArrayRegion
        GetByteArrayRegion GetCharArrayRegion GetShortArrayRegion GetIntArrayRegion
        GetLongArrayRegion GetFloatArrayRegion GetDoubleArrayRegion SetBooleanArrayRegion
        SetByteArrayRegion SetCharArrayRegion SetShortArrayRegion SetIntArrayRegion
        SetLongArrayRegion SetFloatArrayRegion SetDoubleArrayRegion RegisterNatives
        UnregisterNatives MonitorEnter MonitorExit GetStringRegion GetStringUTFRegion
        GetPrimitiveArrayCritical ReleasePrimitiveArrayCritical GetStringCritical
        ReleaseStringCritical NewWeakGlobalRef DeleteWeakGlobalRef NewDirectByteBuffer
        GetDirectBufferAddress GetDirectBufferCapacity GetModule GetStringUTFLengthAsLong
    }
}
