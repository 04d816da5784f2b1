//! Assembles one method from text. Commas part the statements, and `$` stands for `java/lang/`.
//!
//! | Statement | Meaning |
//! |---|---|
//! | `a: iload_0` | a label, and an instruction |
//! | `getfield T own I`, `invokestatic interface I m ()V` | members |
//! | `frame I J $String / new@a` | a stack map frame here: locals, then the stack |
//! | `catch a b handler $Exception` | an exception handler; `any` catches all |
//! | `limits 2 1` | `max_stack` and `max_locals`, which are otherwise 8 |
//! | `raw 196 0`, `StackMapTable 0 1 3` | bytes of code, or of an attribute |

use pirn_classfile::build::{Attribute, Body, ClassBuilder, words};
use pirn_classfile::{Constant, Flags, Handler};
use std::collections::HashMap;

/// In the order of their opcodes.
const MNEMONICS: &str = "
    nop aconst_null iconst_m1 iconst_0 iconst_1 iconst_2 iconst_3 iconst_4 iconst_5 lconst_0 lconst_1
    fconst_0 fconst_1 fconst_2 dconst_0 dconst_1 bipush sipush ldc ldc_w ldc2_w
    iload lload fload dload aload iload_0 iload_1 iload_2 iload_3 lload_0 lload_1 lload_2 lload_3
    fload_0 fload_1 fload_2 fload_3 dload_0 dload_1 dload_2 dload_3 aload_0 aload_1 aload_2 aload_3
    iaload laload faload daload aaload baload caload saload
    istore lstore fstore dstore astore istore_0 istore_1 istore_2 istore_3
    lstore_0 lstore_1 lstore_2 lstore_3 fstore_0 fstore_1 fstore_2 fstore_3
    dstore_0 dstore_1 dstore_2 dstore_3 astore_0 astore_1 astore_2 astore_3
    iastore lastore fastore dastore aastore bastore castore sastore
    pop pop2 dup dup_x1 dup_x2 dup2 dup2_x1 dup2_x2 swap
    iadd ladd fadd dadd isub lsub fsub dsub imul lmul fmul dmul idiv ldiv fdiv ddiv irem lrem frem drem
    ineg lneg fneg dneg ishl lshl ishr lshr iushr lushr iand land ior lor ixor lxor iinc
    i2l i2f i2d l2i l2f l2d f2i f2l f2d d2i d2l d2f i2b i2c i2s lcmp fcmpl fcmpg dcmpl dcmpg
    ifeq ifne iflt ifge ifgt ifle if_icmpeq if_icmpne if_icmplt if_icmpge if_icmpgt if_icmple
    if_acmpeq if_acmpne goto jsr ret tableswitch lookupswitch
    ireturn lreturn freturn dreturn areturn return getstatic putstatic getfield putfield
    invokevirtual invokespecial invokestatic invokeinterface invokedynamic
    new newarray anewarray arraylength athrow checkcast instanceof monitorenter monitorexit
    wide multianewarray ifnull ifnonnull goto_w jsr_w";

pub(crate) fn mnemonics() -> impl Iterator<Item = &'static str> {
    MNEMONICS.split_whitespace()
}

/// `class T extends FilterInputStream implements Runnable { int own; }` with one method, which is
/// `static (I)V`, `(I)V` or `<init>(I)V`, say.
pub(crate) fn class(major: u16, method: &str, code: &str) -> ClassBuilder {
    let mut builder = ClassBuilder::new("T", "java/io/FilterInputStream");
    builder.major = major;
    builder.interface("java/lang/Runnable");
    builder.field(Flags::empty(), "own", "I", &[]);
    let method = method.replace('$', "java/lang/");
    let (head, descriptor) = method.split_at(method.find('(').unwrap());
    let (flags, name) = match head.trim() {
        "static" => (Flags::STATIC, "m"),
        "" => (Flags::empty(), "m"),
        name => (Flags::empty(), name),
    };
    let code = assemble(&mut builder, code);
    builder.method(flags, name, descriptor, &[code]);
    builder
}

pub(crate) fn assemble(builder: &mut ClassBuilder, code: &str) -> Attribute {
    let code = code.replace('$', "java/lang/");
    // The first pass finds the labels.
    let labels = Pass::run(builder, &code, HashMap::new()).labels;
    let mut pass = Pass::run(builder, &code, labels);
    if pass.frame_count > 0 {
        let table = [words(&[pass.frame_count]), pass.frames].concat();
        pass.attributes
            .push(builder.attribute("StackMapTable", &table));
    }
    let (max_stack, max_locals) = pass.limits.unwrap_or((8, 8));
    builder.code(Body {
        handlers: &pass.handlers,
        attributes: &pass.attributes,
        ..Body::new(max_stack, max_locals, &pass.bytes)
    })
}

#[derive(Default)]
struct Pass {
    labels: HashMap<String, u16>,
    bytes: Vec<u8>,
    limits: Option<(u16, u16)>,
    handlers: Vec<Handler>,
    attributes: Vec<Attribute>,
    frames: Vec<u8>,
    frame_count: u16,
    after_last_frame: u16,
}

fn number<T: std::str::FromStr<Err: std::fmt::Debug>>(word: &&str) -> T {
    word.parse().unwrap()
}

impl Pass {
    fn run(builder: &mut ClassBuilder, code: &str, labels: HashMap<String, u16>) -> Pass {
        let mut pass = Pass {
            labels,
            ..Pass::default()
        };
        for mut statement in code.split(',') {
            if let Some((label, rest)) = statement.split_once(':') {
                pass.labels
                    .insert(label.trim().to_owned(), pass.bytes.len() as u16);
                statement = rest;
            }
            pass.statement(builder, &statement.split_whitespace().collect::<Vec<_>>());
        }
        pass
    }

    fn bci(&self, label: &str) -> u16 {
        label
            .parse()
            .unwrap_or_else(|_| self.labels.get(label).copied().unwrap_or(0))
    }

    fn statement(&mut self, builder: &mut ClassBuilder, tokens: &[&str]) {
        match tokens {
            [] => {}
            ["limits", stack, locals] => self.limits = Some((number(stack), number(locals))),
            ["raw", bytes @ ..] => self.bytes.extend(bytes.iter().map(number::<u8>)),
            [name @ "StackMapTable", bytes @ ..] => {
                let body: Vec<u8> = bytes.iter().map(number).collect();
                self.attributes.push(builder.attribute(name, &body));
            }
            [table @ "LocalVariableTable", start, length] => {
                let (name, int) = (builder.utf8("x"), builder.utf8("I"));
                let body = words(&[1, number(start), number(length), name, int, 0]);
                self.attributes.push(builder.attribute(table, &body));
            }
            ["catch", start, end, target, class] => self.handlers.push(Handler {
                start: self.bci(start),
                end: self.bci(end),
                target: self.bci(target),
                catch_type: if *class == "any" {
                    0
                } else {
                    builder.class(class)
                },
            }),
            ["frame", types @ ..] => self.frame(builder, types),
            [mnemonic, operands @ ..] => self.instruction(builder, mnemonic, operands),
        }
    }

    fn frame(&mut self, builder: &mut ClassBuilder, types: &[&str]) {
        let here = self.bytes.len() as u16;
        let mut frame = [vec![255], words(&[here - self.after_last_frame])].concat();
        let mut halves = types.split(|&word| word == "/");
        for half in [halves.next(), halves.next()].map(Option::unwrap_or_default) {
            frame.extend(words(&[half.len() as u16]));
            for word in half {
                let simple = ["top", "I", "F", "D", "J", "null", "this"];
                frame.extend(
                    match (
                        simple.iter().position(|name| name == word),
                        word.strip_prefix("new@"),
                    ) {
                        (Some(tag), _) => vec![tag as u8],
                        (_, Some(label)) => [vec![8], words(&[self.bci(label)])].concat(),
                        _ => [vec![7], words(&[builder.class(word)])].concat(),
                    },
                );
            }
        }
        self.frames.extend(frame);
        self.frame_count += 1;
        self.after_last_frame = here + 1;
    }

    fn instruction(&mut self, builder: &mut ClassBuilder, mnemonic: &str, operands: &[&str]) {
        let opcode = mnemonics()
            .position(|known| known == mnemonic)
            .expect(mnemonic);
        let here = self.bytes.len();
        let offset = |label: &str| i32::from(self.bci(label)) - here as i32;
        let encoded = match (opcode, operands) {
            (153..=168 | 198 | 199, [label]) => words(&[offset(label) as u16]),
            (200 | 201, [label]) => offset(label).to_be_bytes().into(),
            (170 | 171, [default, cases @ ..]) => {
                let count = cases.len() as i32;
                let mut values = vec![offset(default)];
                values.extend(if opcode == 170 {
                    vec![0, count - 1]
                } else {
                    vec![count]
                });
                for (key, label) in (0..).zip(cases) {
                    values.extend((opcode == 171).then_some(key * 10));
                    values.push(offset(label));
                }
                let values = values.into_iter().flat_map(i32::to_be_bytes);
                vec![0; 3 - here % 4].into_iter().chain(values).collect()
            }
            (185, [member @ .., count]) => {
                let index = constant(builder, &[&["interface"], member].concat());
                [words(&[index]), vec![number(count), 0]].concat()
            }
            (186, _) => words(&[constant(builder, operands), 0]),
            (197, [class, lengths]) => {
                [words(&[builder.class(class)]), vec![number(lengths)]].concat()
            }
            (19 | 20 | 178..=184 | 187 | 189 | 192 | 193, _) => {
                words(&[constant(builder, operands)])
            }
            _ => operands.iter().map(number).collect(),
        };
        self.bytes.push(opcode as u8);
        self.bytes.extend(encoded);
    }
}

fn constant(builder: &mut ClassBuilder, words: &[&str]) -> u16 {
    match *words {
        ["int"] => builder.constant(Constant::Integer(7)),
        ["long"] => builder.constant(Constant::Long(7)),
        ["string"] => builder.string("text"),
        ["utf8"] => builder.utf8("text"),
        [class] => builder.class(class),
        ["dynamic", name, descriptor] => dynamic(builder, name, descriptor),
        ["interface", class, name, descriptor] => {
            builder.interface_method_ref(class, name, descriptor)
        }
        [class, name, descriptor] if descriptor.starts_with('(') => {
            builder.method_ref(class, name, descriptor)
        }
        [class, name, descriptor] => builder.field_ref(class, name, descriptor),
        _ => panic!("not a constant: {words:?}"),
    }
}

/// A class may have one of these, since the first brings the `BootstrapMethods` attribute along.
fn dynamic(builder: &mut ClassBuilder, name: &str, descriptor: &str) -> u16 {
    let before = builder.finish();
    let reference = builder.method_ref("T", "bootstrap", "()V");
    let handle = builder.constant(Constant::MethodHandle { kind: 6, reference });
    if builder.finish() != before {
        builder.class_attribute("BootstrapMethods", &words(&[1, handle, 0]));
    }
    let (bootstrap, name_and_type) = (0, builder.name_and_type(name, descriptor));
    builder.constant(if descriptor.starts_with('(') {
        Constant::InvokeDynamic {
            bootstrap,
            name_and_type,
        }
    } else {
        Constant::Dynamic {
            bootstrap,
            name_and_type,
        }
    })
}
