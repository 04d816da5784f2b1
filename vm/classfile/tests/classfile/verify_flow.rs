//! Branches, handlers, stack maps and merges.

use crate::library::{BOTH, CHECKED, INFERRED, check};

#[test]
fn branches() {
    check(
        BOTH,
        "
        ok | static (I)V | a: frame I, iinc 0 255, iload_0, ifgt a, return
        ok | static ()V | a: frame, goto_w a
        ok | static (I)V | iload_0, tableswitch a b a, a: frame, return, b: frame, return
        ok | static (I)V | iload_0, lookupswitch a b a, a: frame, return, b: frame, return
        underflow | static (I)V | iload_0, tableswitch a b, a: frame, return, b: frame, pop, return
        underflow | static (I)V | iload_0, lookupswitch b a, a: frame, return, b: frame, pop, return
        expected int | static ()V | aconst_null, lookupswitch a, a: frame, return
        expected int | static ()V | aconst_null, ifeq a, a: frame, return
        expected int | static ()V | aconst_null, iconst_0, if_icmpeq a, a: frame, return
        expected a reference | static ()V | iconst_0, ifnull a, a: frame, return
        expected a reference | static ()V | iconst_0, aconst_null, if_acmpne a, a: frame, return
        falls through code end | static ()V | nop
        falls through code end | static ()V | a: frame, iconst_0, ifeq a
    ",
    );
}

#[test]
fn handlers() {
    check(BOTH, "
        ok | static ()L$Exception; | a: aconst_null, areturn, b: frame / $Exception, areturn, catch a b b $Exception
        ok | static (I)I | a: iconst_0, istore_0, iload_0, ireturn, b: frame I / $Throwable, iload_0, ireturn, catch a b b any
        ok | static (I)I | fconst_0, a: fstore_0, b: iconst_0, ireturn, c: frame I / $Throwable, iload_0, ireturn, catch a b c any
        not a subclass of Throwable | static ()V | a: return, b: frame / $String, return, catch a b b $String
        overflow | static ()V | limits 0 0, a: return, b: return, catch a b b any
        Format(\"Exception table | static ()V | bipush 0, return, catch 1 2 2 any
        Format(\"Exception table | static ()V | bipush 0, return, catch 0 1 2 any
        Format(\"Exception table | static ()V | bipush 0, return, catch 0 2 1 any
    ");
    // The handler sees a local that changes within its range, or before it, or by way of a jump.
    for code in [
        "a: fconst_0, fstore_0, return",
        "fconst_0, fstore_0, nop, a: return",
        "fconst_0, fstore_0, goto j, a: frame I, return, j: frame F, return",
    ] {
        let case = format!(
            "static (I)V | {code}, b: frame I / $Throwable, iload_0, return, catch a b b any"
        );
        check(CHECKED, &format!("local 0 holds float, not int | {case}"));
        check(INFERRED, &format!("Bad local | {case}"));
    }
}

#[test]
fn declared_frames() {
    check(CHECKED, "
        ok | static (L$Long;J)V | aconst_null, frame $Number top top / T, return
        at branch target 3 | static ()V | goto a, a: return
        at branch target 1 | static ()V | a: return, b: return, catch a b b any
        Expecting a stack map frame in | static ()V | return, return
        the stack has 1 slots, not 0 | static ()V | iconst_0, goto a, a: frame, return
        the stack has 0 slots, not 1 | static ()V | nop, frame / I, return
        stack slot 0 holds int | static ()V | iconst_0, frame / $Object, return
        stack slot 0 holds 'java/lang/Throwable' | static ()V | a: return, b: frame / $Exception, return, catch a b b any
        local 0 holds an unusable value | static ()V | frame I, return
        local 0 holds 'java/lang/Number' | static (L$Number;)V | goto a, a: frame $Long, return
        local 1 holds int | static (J)V | iconst_0, istore_1, frame J, return
        Bad local | static (I)V | nop, frame, iload_0, return
        underflow | static ()V | return, frame, pop, return
        Format(\"Local variable table | static (I)V | bipush 0, return, LocalVariableTable 1 2
        Format(\"Local variable table | static (I)V | bipush 0, return, LocalVariableTable 0 1
        ok | static (I)V | bipush 0, return, LocalVariableTable 2 1
    ");
}

#[test]
fn the_encoding_of_stack_maps() {
    check(
        CHECKED,
        "
        ok | static (I)I | nop, iload_0, ireturn, StackMapTable 0 3 0 251 0 0 64 1
        ok | static (I)I | iload_0, ireturn, StackMapTable 0 1 247 0 1 1
        ok | static ()J | lconst_0, lstore_0, lload_0, lreturn, StackMapTable 0 1 252 0 2 4
        ok | static (IJ)I | iload_0, ireturn, StackMapTable 0 1 250 0 0
        Bad local | static (IJ)I | iload_0, ireturn, StackMapTable 0 1 249 0 0
        chopped | static (J)V | return, StackMapTable 0 1 249 0 0
        reserved frame type | static ()V | return, StackMapTable 0 1 128
        cut short | static ()V | return, StackMapTable 0 1
        extra bytes | static ()V | return, StackMapTable 0 0 0
        bad verification type | static ()V | return, StackMapTable 0 1 64 9
        bad class index | static ()V | return, StackMapTable 0 1 64 7 0 1
        names no new | static ()V | return, frame / new@0, return
        names no new | static ()V | bipush 187, nop, iconst_m1, return, frame / new@1, return
        no instruction starts | static ()V | bipush 0, return, StackMapTable 0 1 1
        no instruction starts | static ()V | return, StackMapTable 0 1 1
        exceeds max_locals | static ()V | limits 1 1, return, frame J, return
        exceeds max_locals or max_stack | static ()V | limits 1 1, return, frame / J, return
    ",
    );
}

#[test]
fn merges() {
    check(
        INFERRED,
        "
        stack height | static (I)V | iload_0, ifeq a, iconst_0, a: return
        stack height | static ()V | a: iconst_0, goto a
        Mismatched stack | static (I)V | iconst_0, iload_0, ifeq a, i2f, a: return
        ok | static (I)V | iload_0, ifeq a, fconst_0, fstore_0, a: return
        Bad local | static (I)V | iload_0, ifeq a, fconst_0, fstore_0, a: iload_0, return
        Bad local | static (I)V | iload_0, ifeq a, iconst_0, istore_1, a: iload_1, return
        Bad local | static (I)V | a: iload_0, i2f, fstore_0, goto a
    ",
    );
    for (expected, one, other, result) in [
        ("ok", "L$Long;", "L$Integer;", "L$Number;"),
        ("ok", "L$Long;", "L$Number;", "L$Number;"),
        (
            "ok",
            "LT;",
            "Ljava/io/DataInputStream;",
            "Ljava/io/FilterInputStream;",
        ),
        ("ok", "L$Comparable;", "L$String;", "L$Comparable;"),
        ("ok", "[L$Long;", "[L$Integer;", "[L$Number;"),
        ("ok", "[[I", "[[J", "[L$Object;"),
        ("Bad type", "L$Long;", "L$Integer;", "L$Long;"),
        ("Bad type", "L$Number;", "L$Long;", "L$Long;"),
        ("Bad type", "L$String;", "L$Comparable;", "L$String;"),
        ("Bad type", "[I", "[J", "[I"),
        ("Bad type", "[I", "[[I", "[L$Object;"),
    ] {
        for (one, other) in [(one, other), (other, one)] {
            let code = "aload_0, aload_0, ifnull a, pop, aload_1, a: areturn";
            check(
                INFERRED,
                &format!("{expected} | static ({one}{other}){result} | {code}"),
            );
        }
    }
}

#[test]
fn only_version_50_falls_back_on_inference() {
    check(
        &[50],
        "
        ok | static ()V | goto a, a: return
        ok | static ()V | return, StackMapTable 0 1 128
        ok | static ()V | jsr a, return, a: astore_0, ret 0
        underflow | static ()V | goto a, a: pop, return
    ",
    );
    check(
        &[51],
        "
        Expecting a stack map frame | static ()V | goto a, a: return
        jsr and ret need | static ()V | jsr a, frame, return, a: frame, return
        jsr and ret need | static ()V | ret 0
    ",
    );
}

#[test]
fn time_and_memory_are_bounded() {
    let huge_frame = "static ()V | limits 1 65535, iconst_0, wide, istore, raw 255 254";
    let jumps = |count| "raw 167 0 3, ".repeat(count);
    check(
        INFERRED,
        &format!("ok | {huge_frame}, {} return", jumps(100)),
    );
    check(
        INFERRED,
        &format!("Too complex | {huge_frame}, {} return", jumps(600)),
    );
    let switch = |count| format!("iconst_0, tableswitch {}, a: return", "a ".repeat(count));
    check(INFERRED, &format!("ok | {huge_frame}, {}", switch(1000)));
    check(
        INFERRED,
        &format!("Too complex | {huge_frame}, {}", switch(5000)),
    );
}
