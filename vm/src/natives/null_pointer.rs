//! The message of a `NullPointerException` that an instruction threw (JEP 358): what could not be
//! done, and which expression was null. Both are worked out from the bytecode, when asked for.

use pirn_classfile::{
    Code, Constant, Instruction, Invocation, MemberRef, Pool, external_name, parameter_slots,
    parameters, return_type,
};
use rustc_hash::FxHashMap;

use super::{Bindings, native};
use crate::prelude::*;
use crate::trace;

pub(crate) const NATIVES: &[Bindings] = &[(
    "java/lang/NullPointerException",
    &[native!("getExtendedNPEMessage", extended_message)],
)];

/// How many fields and arrays deep an expression is spelt out.
const MAX_DEPTH: usize = 5;
/// Bounds the time and memory that a method with a huge operand stack takes.
const MAX_TRACED_SLOTS: usize = 1_000_000;
/// Bounds the text: an index does not count towards the depth, and may hold a further index.
const MAX_INDEX_NESTING: usize = 32;

fn extended_message(thread: &JavaThread, exception: Ref) -> Result<Option<Ref>> {
    let message = trace::origin(exception).and_then(|(method, bci)| explain(method, bci));
    message.map(|text| string::new(thread, &text)).transpose()
}

/// `None` unless the instruction at `bci` can throw the exception by itself.
fn explain(method: &'static Method, bci: u16) -> Option<String> {
    let mut flow = Flow {
        method,
        code: method.bytecode()?,
        pool: method.holder().pool(),
        before: FxHashMap::default(),
        traced_slots: 0,
    };
    let (action, depth) = failure(flow.pool, flow.instruction(bci)?)?;
    flow.trace_to(bci);
    let is_call = |source| matches!(flow.instruction(source), Some(Instruction::Invoke(..)));
    let subject = if flow.source(bci, depth).is_some_and(is_call) {
        "the return value of "
    } else {
        ""
    };
    Some(
        match flow.expression(bci, depth, MAX_DEPTH, MAX_INDEX_NESTING) {
            Some(expression) => {
                format!("Cannot {action} because {subject}\"{expression}\" is null")
            }
            None => format!("Cannot {action}"),
        },
    )
}

/// What `instruction` does to an object, and how many slots lie above that object.
fn failure(pool: &Pool<'_>, instruction: Instruction<'_>) -> Option<(String, usize)> {
    let elements = |kind: Kind| match kind {
        Kind::Byte => "byte/boolean",
        Kind::Reference => "object",
        _ => kind.name(),
    };
    let action = match instruction {
        Instruction::ArrayLoad(kind) => format!("load from {} array", elements(kind)),
        Instruction::ArrayStore(kind) => format!("store to {} array", elements(kind)),
        Instruction::ArrayLength => "read the array length".into(),
        Instruction::Throw => "throw exception".into(),
        Instruction::MonitorEnter => "enter synchronized block".into(),
        Instruction::MonitorExit => "exit synchronized block".into(),
        Instruction::GetField(index) => format!("read field \"{}\"", pool.member(index).name),
        Instruction::PutField(index) => format!("assign field \"{}\"", pool.member(index).name),
        // A constructor's receiver is never null, so the program has made this exception.
        Instruction::Invoke(how, index)
            if how != Invocation::Static && pool.member(index).name != "<init>" =>
        {
            format!("invoke \"{}\"", method_name(pool, pool.member(index)))
        }
        _ => return None,
    };
    Some((action, effect(pool, instruction).0 - 1))
}

/// The slots that `instruction` pops, and those that it pushes.
fn effect(pool: &Pool<'_>, instruction: Instruction<'_>) -> (usize, usize) {
    use Instruction::*;
    use pirn_classfile::Operator::{Shl, Shr, Ushr};
    let field = |index| Kind::of(pool.member(index).descriptor).slots();
    let call = |descriptor, receiver| {
        (
            parameter_slots(descriptor) + receiver,
            Kind::of(return_type(descriptor)).slots(),
        )
    };
    match instruction {
        // A cast passes its operand on, and the other two rearrange operands.
        CheckCast(_) | Dup { .. } | Swap => (0, 0),
        Nop | Increment(..) | Goto(_) | Ret(_) => (0, 0),
        Null | Int(_) | Float(_) | Ldc(_) | New(_) | Jsr(_) => (0, 1),
        Long(_) | Double(_) | Ldc2(_) => (0, 2),
        Load(kind, _) => (0, kind.slots()),
        Store(kind, _) | Return(kind) => (kind.slots(), 0),
        ArrayLoad(kind) => (2, kind.slots()),
        ArrayStore(kind) => (2 + kind.slots(), 0),
        Pop(slots) => (slots.into(), 0),
        Binary(Shl | Shr | Ushr, kind) => (kind.slots() + 1, kind.slots()),
        Binary(_, kind) => (2 * kind.slots(), kind.slots()),
        Negate(kind) => (kind.slots(), kind.slots()),
        Convert { from, to } => (from.slots(), to.slots()),
        Compare { kind, .. } => (2 * kind.slots(), 1),
        IfZero(..) | IfNull(..) | Switch(_) | Throw | MonitorEnter | MonitorExit => (1, 0),
        IfInts(..) | IfReferences(..) => (2, 0),
        GetStatic(index) => (0, field(index)),
        PutStatic(index) => (field(index), 0),
        GetField(index) => (1, field(index)),
        PutField(index) => (1 + field(index), 0),
        Invoke(how, index) => call(
            pool.member(index).descriptor,
            usize::from(how != Invocation::Static),
        ),
        InvokeDynamic(index) => match pool.get(index) {
            Constant::InvokeDynamic { name_and_type, .. } => {
                call(pool.name_and_type(name_and_type).1, 0)
            }
            _ => unreachable!("the method has been verified"),
        },
        NewPrimitiveArray(_) | NewArray(_) | ArrayLength | InstanceOf(_) => (1, 1),
        NewMultiArray(_, dimensions) => (dimensions.into(), 1),
    }
}

/// What is known before an instruction runs.
#[derive(Clone, Default)]
struct State {
    /// For each slot of the operand stack, the bci that pushed it, if all paths agree on one.
    sources: Vec<Option<u16>>,
    /// One bit for each of the first locals that has been stored to.
    assigned: u64,
}

/// The bit of a local in [`State::assigned`], or 0 if it has none.
fn bit_of(local: u16) -> u64 {
    1u64.checked_shl(local.into()).unwrap_or(0)
}

/// Where the operands of a method's instructions come from.
struct Flow {
    method: &'static Method,
    code: Code<'static>,
    pool: &'static Pool<'static>,
    before: FxHashMap<u16, State>,
    traced_slots: usize,
}

impl Flow {
    fn instruction(&self, bci: u16) -> Option<Instruction<'static>> {
        Some(Instruction::decode(self.code.bytes, bci.into())?.0)
    }

    /// Follows the code in its order, and again if need be, until it reaches `goal`.
    fn trace_to(&mut self, goal: u16) {
        self.before.insert(0, State::default());
        for handler in self.code.handlers() {
            self.before.insert(
                handler.target,
                State {
                    sources: vec![None],
                    assigned: 0,
                },
            );
        }
        let mut reached = 0;
        while reached < self.before.len() {
            reached = self.before.len();
            let mut bci = 0;
            while let Some((instruction, next)) = Instruction::decode(self.code.bytes, bci.into()) {
                if bci == goal && self.before.contains_key(&goal)
                    || self.traced_slots > MAX_TRACED_SLOTS
                {
                    return;
                }
                self.step(bci, instruction, next as u16);
                bci = next as u16;
            }
        }
    }

    fn step(&mut self, bci: u16, instruction: Instruction<'_>, next: u16) {
        let Some(mut state) = self.before.get(&bci).cloned() else {
            return;
        };
        let (top, (pops, pushes)) = (state.sources.len(), effect(self.pool, instruction));
        // A subroutine may have changed the depth, which is not followed.
        if top < pops {
            return;
        }
        if let Instruction::Jsr(_) = instruction {
            self.merge(next, state.clone());
        }
        state.sources.truncate(top - pops);
        state.sources.resize(top - pops + pushes, Some(bci));
        match instruction {
            Instruction::Swap => state.sources.swap(top - 1, top - 2),
            Instruction::Dup { slots, under } => {
                let (slots, under) = (usize::from(slots), usize::from(under));
                state.sources.extend_from_within(top - slots..);
                state.sources[top - slots - under..].rotate_right(slots);
            }
            Instruction::Store(kind, local) => {
                state.assigned |= bit_of(local) | bit_of(local) << (kind.slots() - 1)
            }
            _ => {}
        }
        for successor in instruction
            .targets()
            .chain(instruction.falls_through().then_some(next))
        {
            self.merge(successor, state.clone());
        }
    }

    fn merge(&mut self, bci: u16, mut state: State) {
        self.traced_slots += 1 + state.sources.len();
        if let Some(known) = self.before.get(&bci) {
            state.assigned |= known.assigned;
            for (source, other) in state.sources.iter_mut().zip(&known.sources) {
                *source = source.filter(|_| source == other);
            }
        }
        self.before.insert(bci, state);
    }

    /// The bci that pushed the operand which lies `depth` slots below the top before `bci`.
    fn source(&self, bci: u16, depth: usize) -> Option<u16> {
        *self.before.get(&bci)?.sources.iter().nth_back(depth)?
    }

    /// That operand as Java source, with at most `levels` of fields and arrays.
    fn expression(&self, bci: u16, depth: usize, levels: usize, indexes: usize) -> Option<String> {
        let source = self
            .source(bci, depth)
            .filter(|_| levels > 0 && indexes > 0)?;
        let owner = |depth| self.expression(source, depth, levels - 1, indexes);
        Some(match self.instruction(source)? {
            Instruction::Null => "null".into(),
            Instruction::Int(value) => value.to_string(),
            Instruction::Load(Kind::Int | Kind::Reference, local) => {
                let is_assigned = bit_of(local) & !self.before[&bci].assigned == 0;
                self.local_name(source, local, is_assigned)
            }
            Instruction::ArrayLoad(Kind::Int | Kind::Reference) => {
                let array = owner(1).unwrap_or_else(|| "<array>".into());
                let index = self
                    .expression(source, 0, levels, indexes - 1)
                    .unwrap_or_else(|| "...".into());
                format!("{array}[{index}]")
            }
            Instruction::GetStatic(index) => qualified_name(self.pool, self.pool.member(index)),
            Instruction::GetField(index) => {
                let name = self.pool.member(index).name;
                owner(0).map_or_else(|| name.to_string(), |owner| format!("{owner}.{name}"))
            }
            Instruction::Invoke(_, index) => method_name(self.pool, self.pool.member(index)),
            _ => return None,
        })
    }

    fn local_name(&self, bci: u16, local: u16, is_assigned: bool) -> String {
        let mut variables = self.code.local_variables(self.pool).into_iter();
        let named = variables.find(|variable| {
            variable.slot == local
                && bci
                    .checked_sub(variable.start)
                    .is_some_and(|offset| offset <= variable.length)
        });
        if let Some(variable) = named {
            return variable.name.to_string();
        }
        let numbers = usize::from(self.method.is_static())..;
        let slots = self.method.argument_kinds().zip(numbers);
        let mut slots = slots.flat_map(|(kind, number)| std::iter::repeat_n(number, kind.slots()));
        match slots.nth(local.into()).filter(|_| !is_assigned) {
            Some(0) => "this".into(),
            Some(number) => format!("<parameter{number}>"),
            None => format!("<local{local}>"),
        }
    }
}

/// The two classes that are named without their package.
const FAMILIAR: [&str; 2] = ["java.lang.Object", "java.lang.String"];

fn shortened(name: String, is_familiar: fn(&str, &str) -> bool) -> String {
    let is_short = FAMILIAR.iter().any(|familiar| is_familiar(&name, familiar));
    if is_short {
        name["java.lang.".len()..].into()
    } else {
        name
    }
}

fn qualified_name(pool: &Pool<'_>, member: MemberRef<'_>) -> String {
    let class = shortened(pool.class_name(member.class).dotted(), |name, familiar| {
        name == familiar
    });
    format!("{class}.{}", member.name)
}

fn method_name(pool: &Pool<'_>, method: MemberRef<'_>) -> String {
    // `java` shortens a parameter such as `StringBuilder` too.
    let name_of = |descriptor| {
        shortened(external_name(descriptor), |name, familiar| {
            name.starts_with(familiar)
        })
    };
    let types: Vec<_> = parameters(method.descriptor).map(name_of).collect();
    format!("{}({})", qualified_name(pool, method), types.join(", "))
}
