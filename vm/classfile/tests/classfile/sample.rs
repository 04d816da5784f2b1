//! A valid class that has every attribute and most kinds of code.

use crate::assembler::{self, assemble};
use pirn_classfile::build::{Body, words};
use pirn_classfile::{Constant, Flags};

const CONSTRUCTOR: &str = "
    aload_0, iconst_1, putfield T own I, aload_0, invokespecial T <init> ()V, return";

const LOOP: &str = "
    limits 5 6, lconst_0, lstore_2,
    a: frame T [L$Number; J, aload_1, iconst_0, aaload, instanceof $Long, tableswitch b c a,
    b: frame T [L$Number; J, n: new $Exception, dup, aload_1, arraylength, lookupswitch d d,
    d: frame T [L$Number; J / new@n new@n, invokespecial $Exception <init> ()V, athrow,
    c: frame T [L$Number; J, lload_2, ldc2_w long, ladd, dup2, lstore_2, l2i, ifne a,
    aload_0, invokeinterface $Runnable run ()V 1, iconst_1, anewarray $Long, astore_1, goto a,
    h: frame T / $Throwable, aload_0, invokevirtual $Object clone ()L$Object;, areturn,
    catch a h h $Exception";

const FINALLY: &str = "
    a: iload_0, istore_1, b: jsr s, iload_1, ireturn, h: astore_1, jsr s, aload_1, athrow,
    s: astore_2, jsr t, ret 2, t: astore_3, iinc 0 1, ret 3, catch a b h any";

pub(crate) fn bytes(major: u16) -> Vec<u8> {
    let mut class = assembler::class(major, "<init>(I)V", CONSTRUCTOR);
    let code = assemble(&mut class, LOOP);
    class.method(
        Flags::PUBLIC,
        "spin",
        "([Ljava/lang/Number;)Ljava/lang/Object;",
        &[code],
    );
    let dynamic = "iload_0, invokedynamic dynamic x (I)I, ireturn";
    let code = assemble(&mut class, if major > 50 { dynamic } else { FINALLY });
    class.method(Flags::STATIC, "other", "(I)I", &[code]);

    let [x, int, generic, first, second] =
        ["x", "I", "TX;", "LFirst;", "LSecond;"].map(|text| class.utf8(text));
    let [nested, exception] = ["T$Nested", "java/lang/Exception"].map(|name| class.class(name));
    let value = class.constant(Constant::Integer(-5));
    let constant = class.attribute("ConstantValue", &words(&[value]));
    let signature = class.attribute("Signature", &words(&[generic]));
    class.field(Flags::STATIC, "FIVE", "I", &[constant, signature.clone()]);

    let tables = [
        class.attribute("LineNumberTable", &words(&[2, 3, 30, 1, 10])),
        class.attribute("LineNumberTable", &words(&[1, 1, 11])),
        class.attribute("LocalVariableTable", &words(&[1, 0, 4, x, int, 0])),
    ];
    // @First(x = {@Second(x = First.x), -5}) @Second
    let annotations = [
        &words(&[2, first, 1, x])[..],
        b"[",
        &words(&[2]),
        b"@",
        &words(&[second, 1, x]),
        b"e",
        &words(&[first, x]),
        b"I",
        &words(&[value, second, 0]),
    ];
    let attributes = [
        class.code(Body {
            attributes: &tables,
            ..Body::new(0, 1, &[0, 0, 0, 177])
        }),
        class.attribute("Exceptions", &words(&[1, exception])),
        class.attribute("MethodParameters", &[vec![1], words(&[x, 0x10])].concat()),
        class.attribute("RuntimeVisibleAnnotations", &annotations.concat()),
    ];
    class.method(Flags::STATIC, "described", "(I)V", &attributes);

    let (this, method) = (class.this_class, class.name_and_type("run", "()V"));
    class.class_attribute("SourceFile", &words(&[x]));
    class.class_attribute("InnerClasses", &words(&[1, nested, this, x, 0x010a]));
    class.class_attribute("EnclosingMethod", &words(&[exception, method]));
    class.class_attribute("NestMembers", &words(&[1, nested]));
    class.class_attribute("PermittedSubclasses", &words(&[1, nested]));
    class.class_attribute(
        "Record",
        &[&words(&[1, x, int, 1]), signature.as_ref()].concat(),
    );
    class.finish()
}
