//! `jsr` and `ret`.

use crate::library::{INFERRED, check};

#[test]
fn each_caller_keeps_the_locals_that_the_subroutine_leaves_alone() {
    check(INFERRED, "
        ok | static (I)F | jsr s, iload_0, i2f, fstore_0, jsr_w s, fload_0, freturn, s: astore_1, ret 1
        ok | static ()I | jsr s, iload_0, ireturn, s: astore_1, iconst_0, istore_0, ret 1
        Bad local | static (I)I | jsr s, iload_0, ireturn, s: astore_1, fconst_0, fstore_0, ret 1
        Bad local | static (I)I | jsr s, iload_0, ireturn, s: astore_1, iload_0, ifeq r, fconst_0, fstore_0, r: ret 1
        Bad local | static (J)J | jsr s, lload_0, lreturn, s: astore_1, ret 1
        Bad local | static (I)V | jsr s, fconst_0, fstore_0, jsr s, return, s: astore_1, iload_0, pop, ret 1
    ");
}

#[test]
fn nesting() {
    check(INFERRED, "
        ok | static (I)I | jsr s, iload_0, ireturn, s: astore_1, jsr t, ret 1, t: astore_2, ret 2
        ok | static (I)I | jsr s, iload_0, ireturn, s: astore_1, jsr t, aconst_null, athrow, t: pop, ret 1
        Bad local | static (I)I | jsr s, iload_0, ireturn, s: astore_1, jsr t, ret 1, t: astore_0, ret 0
        Bad local | static (I)I | jsr t, iconst_0, istore_0, jsr s, iload_0, ireturn, s: astore_1, jsr t, ret 1, t: astore_0, ret 0
        Recursive call | static ()V | jsr s, return, s: astore_0, jsr s, ret 0
        Recursive call | static ()V | jsr s, return, s: astore_0, jsr t, ret 0, t: astore_1, jsr s, ret 1
    ");
}

#[test]
fn finally_as_old_compilers_wrote_it() {
    check(INFERRED, "
        ok | static (I)I | a: iload_0, istore_1, b: jsr s, iload_1, ireturn, h: astore_1, jsr s, aload_1, athrow, s: astore_2, iinc 0 1, ret 2, catch a b h any
        ok | static (I)V | a: jsr s, return, s: astore_1, iload_0, ifeq a, ret 1
        ok | static ()V | goto a, s: pop, return, a: jsr s
    ");
}

#[test]
fn a_return_address_is_good_for_one_thing() {
    check(INFERRED, "
        does not hold a return address | static (I)V | ret 0
        does not hold a return address | static (I)V | iload_0, ifeq a, jsr s, return, a: jsr t, return, s: astore_1, goto r, t: astore_1, r: ret 1
        from outside the subroutine | static ()V | jsr s, ret 0, s: astore_0, ret 0
        Multiple returns | static (I)V | jsr s, return, s: astore_1, iload_0, ifeq a, ret 1, a: ret 1
        Bad local | static ()V | jsr s, return, s: astore_0, aload_0, return
        found a return address | static ()V | jsr s, return, s: istore_0, return
        found a return address | static ()V | jsr s, return, s: putstatic T x L$Object;, return
        overflow | static ()V | limits 0 0, jsr s, s: return
        falls through code end | static ()V | goto a, s: astore_0, ret 0, a: jsr s
    ");
}

#[test]
fn a_subroutine_cannot_hide_an_uninitialised_object() {
    // The second caller makes local 0 unusable inside `s`, which constructs the copy in local 1.
    check(INFERRED, "
        Bad local | static (I)V | new T, astore_1, iload_0, ifeq a, jsr s, return, a: aload_1, astore_0, jsr s, aload_0, invokespecial T <init> ()V, return, s: astore_2, aload_1, invokespecial T <init> ()V, ret 2
    ");
}
