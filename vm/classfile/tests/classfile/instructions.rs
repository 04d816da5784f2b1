//! The decoder, against the mnemonics.

use crate::assembler::mnemonics;
use pirn_classfile::{Instruction, Instruction::*, Kind};

fn prefix(kind: Kind) -> char {
    match kind {
        Kind::Reference => 'a',
        _ => kind.name().chars().next().unwrap(),
    }
}

/// The mnemonic, spelt from the decoded parts, and the local if there is one.
fn spell(instruction: Instruction, is_short: bool) -> String {
    let suffix = |value: String| {
        if is_short {
            format!("_{value}")
        } else {
            String::new()
        }
    };
    let size = |slots| if slots == 2 { "2" } else { "" };
    let text = match instruction {
        Null => "aconst_null".to_owned(),
        Int(value) => format!("iconst_{value}").replace('-', "m"),
        Long(value) => format!("lconst_{value}"),
        Float(value) => format!("fconst_{value}"),
        Double(value) => format!("dconst_{value}"),
        Load(kind, local) => format!("{}load{}", prefix(kind), suffix(local.to_string())),
        Store(kind, local) => format!("{}store{}", prefix(kind), suffix(local.to_string())),
        ArrayLoad(kind) => format!("{}aload", prefix(kind)),
        ArrayStore(kind) => format!("{}astore", prefix(kind)),
        Pop(slots) => format!("pop{}", size(slots)),
        Dup { slots, under } => format!(
            "dup{}{}",
            size(slots),
            ["", "_x1", "_x2"][usize::from(under)]
        ),
        Binary(operator, kind) => format!("{}{operator:?}", prefix(kind)),
        Negate(kind) => format!("{}neg", prefix(kind)),
        Convert { from, to } => format!("{}2{}", prefix(from), prefix(to)),
        Compare { kind, nan } => {
            format!("{}cmp{}", prefix(kind), ["l", "", "g"][(nan + 1) as usize])
        }
        IfZero(condition, _) => format!("if{condition:?}"),
        IfInts(condition, _) => format!("if_icmp{condition:?}"),
        IfReferences(condition, _) => format!("if_acmp{condition:?}"),
        IfNull(condition, _) => format!("if{condition:?}null")
            .replace("Eq", "")
            .replace("Ne", "non"),
        Return(Kind::Void) => "return".to_owned(),
        Return(kind) => format!("{}return", prefix(kind)),
        Invoke(invocation, _) => format!("invoke{invocation:?}"),
        Throw => "athrow".to_owned(),
        other => format!("{other:?}").replace("(0)", ""),
    };
    text.to_lowercase()
}

#[test]
fn each_opcode_decodes_as_its_mnemonic() {
    let tested_below = "bipush sipush ldc_w ldc2_w iinc tableswitch lookupswitch invokeinterface \
                        newarray anewarray wide multianewarray goto_w jsr_w";
    assert_eq!(mnemonics().count(), 202);
    for (opcode, mnemonic) in (0..).zip(mnemonics()) {
        if !tested_below.split(' ').any(|other| other == mnemonic) {
            let code = [opcode, 0, 0, 0, 0];
            let (instruction, next) = Instruction::decode(&code, 0).unwrap();
            assert_eq!(spell(instruction, next == 1), mnemonic);
        }
    }
    assert!((202..=255).all(|opcode| Instruction::decode(&[opcode, 0, 0, 0, 0], 0).is_none()));
}

#[test]
fn operands() {
    let cases: &[(&[u8], Instruction)] = &[
        (&[16, 0xff], Int(-1)),
        (&[17, 0x80, 0], Int(-32768)),
        (&[18, 200], Ldc(200)),
        (&[19, 1, 2], Ldc(258)),
        (&[20, 1, 2], Ldc2(258)),
        (&[132, 200, 0xfe], Increment(200, -2)),
        (&[167, 0xff, 0xff], Goto(0)),
        (
            &[185, 1, 2, 1, 0],
            Invoke(pirn_classfile::Invocation::Interface, 258),
        ),
        (&[188, 4], NewPrimitiveArray(Kind::Boolean)),
        (&[188, 11], NewPrimitiveArray(Kind::Long)),
        (&[189, 1, 2], NewArray(258)),
        (&[196, 24, 1, 2], Load(Kind::Double, 258)),
        (&[196, 58, 1, 2], Store(Kind::Reference, 258)),
        (&[196, 132, 1, 2, 0x80, 0], Increment(258, -32768)),
        (&[196, 169, 1, 2], Ret(258)),
        (&[197, 1, 2, 3], NewMultiArray(258, 3)),
        (&[200, 0xff, 0xff, 0xff, 0xff], Goto(0)),
        (&[201, 0, 0, 0, 0], Jsr(1)),
    ];
    for &(bytes, expected) in cases {
        let code = [&[0], bytes].concat();
        assert_eq!(Instruction::decode(&code, 1), Some((expected, code.len())));
        assert_eq!(
            Instruction::decode(&code[..bytes.len()], 1),
            None,
            "{expected:?}, cut short"
        );
    }
    let malformed: &[&[u8]] = &[
        &[],
        &[167, 0xff, 0xff],
        &[167, 0, 3],
        &[200, 0, 1, 0, 0],
        &[185, 0, 1, 0, 0],
        &[185, 0, 1, 1, 1],
        &[186, 0, 1, 0, 1],
        &[188, 12],
    ];
    for code in malformed {
        assert_eq!(Instruction::decode(code, 0), None, "{code:?}");
    }
}

/// A switch at `bci`, among `nop`s.
fn switch(bci: usize, opcode: u8, words: &[i32]) -> Vec<u8> {
    let mut code = vec![0; bci / 4 * 4 + 4];
    code[bci] = opcode;
    code.extend(words.iter().flat_map(|word| word.to_be_bytes()));
    code
}

#[test]
fn switches() {
    for bci in 1..6 {
        let table = switch(bci, 170, &[-1, i32::MAX - 1, i32::MAX, 1, 2]);
        let lookup = switch(bci, 171, &[-1, 2, i32::MAX - 1, 1, i32::MAX, 2]);
        for (code, is_table) in [(table, true), (lookup, false)] {
            let Some((instruction @ Switch(decoded), next)) = Instruction::decode(&code, bci)
            else {
                panic!("no switch in {code:?}");
            };
            let bci = bci as u16;
            assert_eq!((decoded.is_table(), next), (is_table, code.len()));
            assert!(
                decoded
                    .cases()
                    .eq([(i32::MAX - 1, bci + 1), (i32::MAX, bci + 2)])
            );
            assert!(instruction.targets().eq([bci - 1, bci + 1, bci + 2]));
        }
    }
    let malformed: &[(u8, &[i32])] = &[
        (170, &[0, 1, 0]),
        (170, &[0, i32::MIN, i32::MAX, 0]),
        (170, &[0, 0, 0, i32::MAX]),
        (170, &[-1, 0, 0, 0]),
        (171, &[0, -1]),
        (171, &[0, i32::MAX]),
        (171, &[0, 2, 5, 0, 5, 0]),
        (171, &[0, 2, 5, 0, 4, 0]),
    ];
    for &(opcode, words) in malformed {
        assert_eq!(
            Instruction::decode(&switch(0, opcode, words), 0),
            None,
            "{words:?}"
        );
    }
}
