//! Fields, calls, constructors and protected members.

use crate::library::{self, CHECKED, INFERRED, Library};
use crate::{UNTRUSTED, assembler, assert_verdict, library::BOTH};
use pirn_classfile::{ClassFile, verify_hidden};

/// `Filter` is the superclass of the class under test, and `super()` calls its constructor.
fn check(versions: &[u16], cases: &str) {
    let cases = cases
        .replace(
            "super()",
            "aconst_null, invokespecial Filter <init> (Ljava/io/InputStream;)V",
        )
        .replace("Filter", "java/io/FilterInputStream");
    library::check(versions, &cases);
}

#[test]
fn fields_and_calls() {
    check(
        BOTH,
        "
        ok | ()V | aload_0, aload_0, getfield T own I, putfield T own I, return
        ok | static ()V | getstatic T x J, putstatic T y J, return
        expected long | static ()V | iconst_0, putstatic T y J, return
        expected 'T' | static ()V | ldc_w string, getfield T own I, return
        expected 'T' | static ()V | ldc_w string, iconst_0, putfield T own I, return
        expected int | ()V | aload_0, aload_0, putfield T own I, return
        ok | ()D | aload_0, iconst_0, lconst_0, invokevirtual T m (IJ)D, dreturn
        expected long | ()D | aload_0, lconst_0, iconst_0, invokevirtual T m (IJ)D, dreturn
        expected 'T' | ()V | ldc_w string, invokevirtual T m ()V, return
        underflow | ()V | invokevirtual T m ()V, return
        underflow | ()V | invokestatic T m ()V, pop, return
        overflow | ()V | limits 1 1, invokestatic T m ()J, return
        ok | ()V | ldc_w string, lconst_0, invokeinterface $Runnable m (J)V 3, return
        Bad type | ()V | iconst_0, invokeinterface $Runnable run ()V 1, return
    ",
    );
    check(
        &[52],
        "ok | ()V | invokestatic interface $Runnable m ()V, return",
    );
    check(
        &[51],
        "not a method | ()V | invokestatic interface $Runnable m ()V, return",
    );
}

#[test]
fn invokespecial() {
    check(
        BOTH,
        "
        ok | ()V | aload_0, invokespecial T m ()V, return
        ok | ()V | aload_0, invokespecial Filter close ()V, return
        ok | ()V | aload_0, invokespecial java/io/InputStream close ()V, return
        Bad invokespecial | ()V | aload_0, invokespecial $String m ()V, return
        expected 'T' | (LFilter;)V | aload_1, invokespecial Filter close ()V, return
    ",
    );
    check(CHECKED, "
        ok | ()V | aload_0, invokespecial interface $Runnable run ()V, return
        Bad invokespecial | ()V | aload_0, invokespecial interface java/io/Closeable close ()V, return
    ");
}

#[test]
fn new_objects() {
    check(BOTH, "
        ok | static ()LT; | new T, dup, astore_0, invokespecial T <init> ()V, aload_0, areturn
        ok | static (I)LT; | n: new T, dup, iload_0, ifeq a, a: frame / new@n new@n, invokespecial T <init> ()V, areturn
        found uninitialized(0) | static ()LT; | new T, areturn
        found uninitialized(0) | static ()V | new T, getfield T own I, return
        found uninitialized(0) | static ()V | new T, iconst_0, putfield T own I, return
        found uninitialized(0) | static ()V | new T, invokevirtual T m ()V, return
        found uninitialized(0) | static ()V | new T, putstatic T x L$Object;, return
        found uninitialized(0) | static ()V | new T, checkcast T, return
        found uninitialized(0) | static ()V | new $Exception, athrow
        found uninitialized(0) | static ()LT; | new T, new T, invokespecial T <init> ()V, areturn
        wrong <init> | static ()V | new T, invokespecial $Object <init> ()V, return
        an uninitialized object | static ()V | aconst_null, invokespecial T <init> ()V, return
        an uninitialized object | static ()V | new T, dup, invokespecial T <init> ()V, invokespecial T <init> ()V, return
    ");
}

#[test]
fn an_earlier_object_from_the_same_new_is_unusable() {
    check(CHECKED, "
        still uninitialized on the operand stack | static ()V | return, n: frame / new@n, new T, return
        Bad local | static ()V | return, n: frame new@n, new T, invokespecial T <init> ()V, aload_0, return
    ");
}

#[test]
fn constructors() {
    check(BOTH, "
        ok | <init>()V | aload_0, super(), aload_0, invokevirtual T m ()V, return
        ok | <init>(I)V | aload_0, invokespecial T <init> ()V, return
        ok | <init>()V | aload_0, iconst_0, putfield T own I, aload_0, super(), return
        ok | <init>()V | aconst_null, athrow
        must call super | <init>()V | return
        must call super | <init>()V | aconst_null, astore_0, return
        must call super | <init>()V | new T, invokespecial T <init> ()V, return
        Bad <init> | <init>()V | aload_0, invokespecial $Object <init> ()V, return
        an uninitialized object | <init>()V | aload_0, super(), aload_0, super(), return
        found uninitializedThis | <init>()V | aload_0, getfield T own I, aconst_null, athrow
        found uninitializedThis | <init>()V | aload_0, iconst_0, putfield T other I, aconst_null, athrow
        found uninitializedThis | <init>()V | aload_0, iconst_0, putfield Filter own I, aconst_null, athrow
        found uninitializedThis | <init>()V | aload_0, invokespecial T m ()V, aconst_null, athrow
    ");
    let skips_super = "<init>(I)V | iload_1, ifeq a, aload_0, super(), a: frame, return";
    check(
        CHECKED,
        &format!("this is still uninitialized | {skips_super}"),
    );
    check(INFERRED, &format!("must call super | {skips_super}"));
}

#[test]
fn a_constructor_that_throws_leaves_nothing_usable() {
    let fails =
        "n: new T, astore_0, aload_0, a: invokespecial T <init> ()V, b: return, catch a b h any";
    check(
        BOTH,
        &format!("ok | static ()V | {fails}, h: frame / $Throwable, athrow"),
    );
    for (local, use_of_it) in [
        ("new@n", "invokespecial T <init> ()V"),
        ("T", "getfield T own I"),
    ] {
        let case = format!(
            "static ()V | {fails}, h: frame {local} / $Throwable, aload_0, {use_of_it}, return"
        );
        check(CHECKED, &format!("Inconsistent stack map | {case}"));
        check(INFERRED, &format!("Bad local | {case}"));
    }
    let swallows = "<init>()V | a: aload_0, super(), b: return, h: frame / $Throwable, return, catch a b h any";
    check(
        CHECKED,
        &format!("this is still uninitialized | {swallows}"),
    );
    check(INFERRED, &format!("must call super | {swallows}"));
}

#[test]
fn protected_members() {
    check(BOTH, "
        ok | ()V | aload_0, getfield Filter in Ljava/io/InputStream;, return
        ok | ()V | aconst_null, getfield Filter in Ljava/io/InputStream;, return
        ok | (LFilter;)V | aload_1, invokevirtual Filter close ()V, return
        ok | ([I)V | aload_1, invokevirtual $Object clone ()L$Object;, return
        ok | ([I)V | aload_1, invokevirtual [I clone ()L$Object;, return
        protected member in | (LFilter;)V | aload_1, getfield Filter in Ljava/io/InputStream;, return
        protected member in | (Ljava/io/DataInputStream;)V | aload_1, aconst_null, putfield Filter in Ljava/io/InputStream;, return
        protected member clone | (L$Object;)V | aload_1, invokevirtual $Object clone ()L$Object;, return
        protected member finalize | ([I)V | aload_1, invokevirtual $Object finalize ()V, return
        protected member <init> | ()V | new Filter, super(), return
    ");
}

#[test]
fn a_descriptor_never_means_a_hidden_class() {
    for (expected, code) in [
        ("ok", "aload_0, getfield T own I, return"),
        ("ok", "aload_0, frame T / T, invokespecial T m ()V, return"),
        ("ok", "new T, invokespecial T <init> ()V, return"),
        (
            "expected 'T.hidden', found 'T'",
            "aload_1, getfield T own I, return",
        ),
        (
            "expected 'T', found 'T.hidden'",
            "aload_0, putstatic T x LT;, return",
        ),
    ] {
        let bytes = assembler::class(69, "(LT;)V", code).finish();
        let class = ClassFile::parse(&bytes, UNTRUSTED).unwrap();
        assert_verdict(
            verify_hidden(&class, &mut Library::default()),
            expected,
            code,
        );
    }
}
