//! Operands, locals, the stack and arrays.

use crate::library::{BOTH, CHECKED, Library, check};
use crate::{UNTRUSTED, assembler};
use pirn_classfile::{ClassFile, VerifyError, verify};

#[test]
fn static_constraints_hold_in_unreachable_code_too() {
    check(
        BOTH,
        "
        ok | static ()V | return, frame, iconst_0, pop, return
        Bad instruction | static ()V | return, raw 202
        Bad instruction | static ()V | return, raw 17 0
        Bad instruction | static ()V | return, newarray 3, return
        Bad instruction | static ()V | return, wide, iadd, raw 0 0, return
        Bad instruction | static ()V | return, goto 9
        inside an instruction | static ()V | return, bipush 0, goto 2
        Illegal local | static ()V | return, iload 8, return
        Illegal local | static ()V | return, dstore 7, return
        Illegal local | static ()V | return, iinc 8 1, return
        Illegal local | static ()V | return, wide, aload, raw 1 0, return
        not a field | static ()V | return, getstatic T m ()V, return
        not a field | static ()V | return, raw 181 255 255, return
        Field of an array | static ()V | return, getfield [I length I, return
        not a method | static ()V | return, invokevirtual T own I, return
        not a method | static ()V | return, invokevirtual interface $Runnable run ()V, return
        not a call site | static ()V | return, invokedynamic T m ()V, return
        not a class | static ()V | return, new string, return
        not a class | static ()V | return, checkcast utf8, return
        not a class | static ()V | return, instanceof int, return
        not a class | static ()V | return, anewarray int, return
        new on an array | static ()V | return, new [I, return
        Illegal dimension | static ()V | return, multianewarray [[I 0, return
        Illegal dimension | static ()V | return, multianewarray [[I 3, return
        Illegal dimension | static ()V | return, multianewarray T 1, return
        internal method | static ()V | return, invokevirtual T <init> ()V, return
        internal method | static ()V | return, invokestatic T <init> ()V, return
        internal method | static ()V | return, invokeinterface $Runnable <clinit> ()V 1, return
        args count | static ()V | return, invokeinterface $Runnable m (J)V 2, return
    ",
    );
}

#[test]
fn limits_of_255() {
    let array = |dimensions| {
        format!(
            "static ()V | iconst_0, anewarray {}I, return",
            "[".repeat(dimensions)
        )
    };
    check(
        BOTH,
        &format!("ok | {}\n too many dimensions | {}", array(254), array(255)),
    );
    let call = format!("invokevirtual T m ({})V", "I".repeat(255));
    check(
        BOTH,
        &format!("Too many arguments | static ()V | return, {call}, return"),
    );
}

#[test]
fn constants() {
    check(
        BOTH,
        "
        ok | static ()I | ldc_w int, ireturn
        ok | static ()J | ldc2_w long, lreturn
        ok | static ()L$String; | ldc_w string, areturn
        ok | static ()L$Class; | ldc_w T, areturn
        expected 'java/lang/Class' | static ()L$Class; | ldc_w string, areturn
        cannot be loaded | static ()V | ldc_w long, return
        cannot be loaded | static ()V | ldc2_w int, return
        cannot be loaded | static ()V | ldc_w utf8, return
        cannot be loaded | static ()V | ldc 0, return
    ",
    );
    check(&[48], "cannot be loaded | static ()V | ldc_w T, return");
    check(
        CHECKED,
        "
        ok | static ()D | ldc2_w dynamic x D, dreturn
        ok | static ()[I | ldc_w dynamic x [I, areturn
        cannot be loaded | static ()V | ldc_w dynamic x J, return
        cannot be loaded | static ()V | ldc2_w dynamic x I, return
        cannot be loaded | static ()V | ldc_w dynamic x ()V, return
        ok | static ()F | lconst_0, invokedynamic dynamic x (J)F, freturn
        expected long | static ()F | iconst_0, invokedynamic dynamic x (J)F, freturn
        internal method | static ()V | invokedynamic dynamic <init> ()V, return
    ",
    );
}

#[test]
fn arithmetic_and_returns() {
    check(
        BOTH,
        "
        ok | static (JI)J | lload_0, iload_2, lshl, lload_0, lxor, lneg, lreturn
        ok | static (FD)Z | fload_0, f2d, dload_1, dcmpg, i2b, ireturn
        expected int, found long | static (J)J | lload_0, lload_0, lshl, lreturn
        expected int, found float | static ()I | iconst_0, fconst_0, iadd, ireturn
        expected double, found long | static ()I | lconst_0, d2i, ireturn
        expected int, found null | static ()I | aconst_null, ireturn
        expected 'java/lang/Object' | static ()L$Object; | iconst_0, areturn
        Wrong return | static ()I | return
        Wrong return | static ()V | iconst_0, ireturn
        Wrong return | static ()J | dconst_0, dreturn
        Wrong return | static ()I | aconst_null, areturn
        ok | static (L$Exception;)V | aload_0, athrow
        expected 'java/lang/Throwable' | static ()V | ldc_w string, athrow
        expected a reference | static ()V | iconst_0, monitorenter, return
        expected 'java/lang/Object' | static ()V | iconst_0, checkcast T, return
        expected 'java/lang/Object' | static ()V | iconst_0, instanceof T, return
    ",
    );
}

#[test]
fn locals() {
    check(
        BOTH,
        "
        ok | (JB)LT; | iinc 3 1, lload_1, lstore 6, lload 6, aload_0, areturn
        Bad local | static ()V | iload_0, return
        Bad local | static (I)V | aload_0, return
        Bad local | static (L$Object;)V | iload_0, return
        Bad local | static (F)V | iinc 0 1, return
        Bad local | static (J)V | iload_1, return
        Bad local | static (J)V | dload_0, return
        Bad local | static (II)V | lload_0, return
        Bad local | static (J)V | iconst_0, istore_1, lload_0, return
        Bad local | static (IJ)V | lconst_0, lstore_0, lload_1, return
        Bad local | static (IL$Object;)V | lconst_0, lstore_0, aload_1, return
        expected a reference | static ()V | iconst_0, astore_0, return
        expected int | static ()V | aconst_null, istore_0, return
    ",
    );
}

#[test]
fn the_operand_stack() {
    check(
        BOTH,
        "
        ok | static ()V | limits 2 0, lconst_0, return
        overflow | static ()V | limits 1 0, lconst_0, return
        overflow | static ()V | limits 1 0, iconst_0, dup, return
        underflow | static ()V | pop, return
        underflow | static ()V | iconst_0, iadd, return
        underflow | static ()V | iconst_0, dup_x1, return
        ok | static ()V | iconst_0, fconst_0, swap, istore_0, fstore_0, return
        ok | static ()V | iconst_0, fconst_0, dup_x1, fstore_0, istore_0, fstore_0, return
        ok | static ()V | lconst_0, fconst_0, dup_x2, fstore_0, lstore_0, fstore_0, return
        ok | static ()V | iconst_0, fconst_0, dup2, fstore_0, istore_0, pop2, return
        ok | static ()V | iconst_0, lconst_0, dup2_x1, lstore_0, istore_0, lstore_0, return
        ok | static ()V | dconst_0, lconst_0, dup2_x2, lstore_0, dstore_0, lstore_0, return
        a whole value | static ()V | lconst_0, pop, return
        a whole value | static ()V | lconst_0, iconst_0, pop2, return
        a whole value | static ()V | lconst_0, dup, return
        a whole value | static ()V | lconst_0, swap, return
        a whole value | static ()V | lconst_0, iconst_0, swap, return
        a whole value | static ()V | lconst_0, iconst_0, dup_x1, return
        a whole value | static ()V | lconst_0, iconst_0, iconst_0, dup_x2, return
        a whole value | static ()V | lconst_0, lconst_0, dup2_x1, return
        a whole value | static ()V | lconst_0, iconst_0, lconst_0, dup2_x2, return
    ",
    );
    check(
        CHECKED,
        "a whole value | static ()V | iconst_0, frame / top, pop, return",
    );
}

#[test]
fn arrays() {
    check(
        BOTH,
        "
        ok | static ()[Z | iconst_1, newarray 4, dup, iconst_0, iconst_1, bastore, areturn
        ok | static ([B)I | aload_0, iconst_0, baload, ireturn
        ok | static ([[J)J | aload_0, iconst_0, aaload, iconst_0, laload, lreturn
        ok | static ()L$String; | aconst_null, iconst_0, aaload, areturn
        ok | static ()[[I | iconst_0, anewarray [I, areturn
        ok | static ()[[[I | iconst_0, iconst_0, multianewarray [[[I 2, areturn
        ok | static ([L$Number;)V | aload_0, iconst_0, ldc_w string, aastore, return
        underflow | static ()V | iconst_0, multianewarray [[I 2, return
        expected int | static ()V | fconst_0, newarray 10, return
        an array of int | static ([S)V | aload_0, iconst_0, iaload, return
        an array of char | static ([S)V | aload_0, iconst_0, caload, return
        an array of reference | static ([I)V | aload_0, iconst_0, aaload, return
        an array of int | static ([[I)V | aload_0, iconst_0, iconst_0, iastore, return
        expected long | static ([J)V | aload_0, iconst_0, iconst_0, lastore, return
        expected 'java/lang/Object' | static ([LT;)V | aload_0, iconst_0, iconst_0, aastore, return
        expected an array | static (L$Object;)V | aload_0, arraylength, return
        found 'java/lang/Number' | static ([L$Number;)L$Long; | aload_0, iconst_0, aaload, areturn
    ",
    );
}

#[test]
fn assignability() {
    for (expected, from, to) in [
        ("ok", "L$Long;", "L$Number;"),
        ("ok", "LT;", "Ljava/io/InputStream;"),
        ("ok", "L$Object;", "L$Runnable;"),
        ("ok", "[I", "L$Object;"),
        ("ok", "[I", "L$Cloneable;"),
        ("ok", "[I", "Ljava/io/Serializable;"),
        ("ok", "[[I", "[L$Object;"),
        ("ok", "[[L$Long;", "[[L$Number;"),
        ("Bad type", "L$Number;", "L$Long;"),
        ("Bad type", "L$Runnable;", "LT;"),
        ("Bad type", "Ljava/io/InputStream;", "LT;"),
        ("Bad type", "[I", "L$Runnable;"),
        ("Bad type", "[I", "[L$Object;"),
        ("Bad type", "[B", "[Z"),
        ("Bad type", "[[B", "[[I"),
        ("Bad type", "L$Object;", "[I"),
        ("Bad type", "[L$Number;", "[L$Long;"),
    ] {
        check(
            BOTH,
            &format!("{expected} | static ({from}){to} | aload_0, areturn"),
        );
    }
}

#[test]
fn classes_are_loaded_only_to_compare_different_names() {
    let run = |method| {
        let bytes = assembler::class(69, method, "aload_0, areturn").finish();
        let mut library = Library::default();
        let outcome = verify(&ClassFile::parse(&bytes, UNTRUSTED).unwrap(), &mut library);
        (outcome, library.loaded.join(" "))
    };
    assert_eq!(run("static (LAbsent;)LAbsent;"), (Ok(()), String::new()));
    assert_eq!(run("static ([LAbsent;)[L$Object;"), (Ok(()), String::new()));
    assert_eq!(
        run("static (LAbsent;)L$Runnable;"),
        (Ok(()), "java/lang/Runnable".to_owned())
    );
    assert_eq!(
        run("static (LAbsent;)L$Number;").0,
        Err(VerifyError::Host("Absent".to_owned()))
    );
}

#[test]
fn an_error_names_the_method_and_the_bci() {
    let bytes = assembler::class(69, "static (F)I", "nop, fload_0, ireturn").finish();
    assert_eq!(
        crate::library::verdict(&bytes).unwrap_err().to_string(),
        "Bad type on operand stack: expected int, found float in method T.m(F)I at bci 2"
    );
}
