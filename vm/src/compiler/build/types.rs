//! Null checks and casts.

use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::IntCC;

use super::state::{Fact, State};
use super::values::Test;
use super::{Builder, Step};
use crate::class;
use crate::compiler::graph::{Operation, Value};
use crate::compiler::tables::{IS_NULL, IS_SUBTYPE};
use crate::prelude::*;

/// Whether every instance of it has its shape. Mirrors have shapes of their own.
fn has_one_shape(class: &'static Class) -> bool {
    let innermost = class.innermost();
    (innermost.flags.contains(Flags::FINAL) || innermost.kind() != Kind::Reference)
        && class != class::CLASS.get()
}

/// What a field descriptor means in `holder`, if that is known without loading anything.
fn loaded_type(holder: &Class, descriptor: Name<'_>) -> Option<&'static Class> {
    match descriptor.0 {
        [b'L', name @ .., b';'] => holder.loader.loaded(Name(name)),
        [b'[', component @ ..] => loaded_type(holder, Name(component)).map(Class::array_class),
        _ => Some(Class::primitive(Kind::of(descriptor))),
    }
}

impl Builder<'_> {
    pub(super) fn is_non_null_in(&self, state: &State, value: Value) -> bool {
        match self.graph[value].operation {
            Operation::Object(_) | Operation::Removed { .. } | Operation::New { .. } => true,
            _ => {
                self.graph[value].kind == Kind::Reference
                    && state.facts_about(value).any(|fact| fact == Fact::NonNull)
            }
        }
    }

    pub(super) fn is_non_null(&self, value: Value) -> bool {
        self.is_non_null_in(&self.state, value)
    }

    /// The interpreter throws the exception.
    pub(super) fn non_null(&mut self, value: Value) -> Step<Value> {
        let is_null = self.is_zero(value);
        self.guard(!is_null).map(|()| value)
    }

    /// The class that it has unless it is null, if that is known.
    pub(super) fn exact_class(&self, value: Value) -> Option<&'static Class> {
        match self.graph[value].operation {
            Operation::Object(object) => Some(object.class()),
            Operation::Removed { class, .. } | Operation::New { class, .. } => Some(class),
            _ => self.state.facts_about(value).find_map(|fact| match fact {
                Fact::Exact(class) => Some(class),
                Fact::Instance(class) if has_one_shape(class) => Some(class),
                _ => None,
            }),
        }
    }

    /// The classes that it is known to be an instance of unless it is null, the latest first.
    pub(super) fn bounds(&self, value: Value) -> impl Iterator<Item = &'static Class> {
        self.state.facts_about(value).filter_map(|fact| {
            if let Fact::Instance(class) = fact {
                Some(class)
            } else {
                None
            }
        })
    }

    pub(super) fn shape(&mut self, object: Value) -> Value {
        let exact = self
            .exact_class(object)
            .filter(|&class| class != class::CLASS.get() && self.is_non_null(object));
        if let Some(shape) = self
            .object_of(object)
            .map(Obj::shape)
            .or(exact.map(|class| class.shape))
        {
            return self.int(shape as i32);
        }
        let may_be_null = !self.is_non_null(object);
        let earlier = self.computed(Operation::Shape { may_be_null: true }, &[object]);
        earlier.unwrap_or_else(|| {
            self.push_once(Operation::Shape { may_be_null }, Kind::Int, &[object])
        })
    }

    pub(super) fn has_shape(&mut self, object: Value, shape: u32) -> Test {
        let (own, wanted) = (self.shape(object), self.int(shape as i32));
        let test = self.compare(IntCC::Equal, own, wanted);
        self.mean(test, object, Fact::Exact(Class::of_shape(shape)))
    }

    /// Notes that where `test` holds, `object` is not null, and `fact` is so.
    fn mean(&mut self, test: Test, object: Value, fact: Fact) -> Test {
        if self.outcome(test).is_none() {
            self.meanings
                .insert(test.value, (test.expected, object, fact));
        }
        test
    }

    /// Whether it is an instance of `class` unless it is null, if that is known.
    fn conforms(&self, object: Value, class: &'static Class) -> Option<bool> {
        let is_bounded = class == class::OBJECT.get()
            || self.bounds(object).any(|bound| bound.is_subtype_of(class));
        is_bounded
            .then_some(true)
            .or_else(|| Some(self.exact_class(object)?.is_subtype_of(class)))
    }

    /// Notes that `value`, which has been read from `field`, has the class that this is declared with.
    pub(super) fn assume_declared_class(&mut self, value: Value, field: &Field) {
        // The verifier has not checked what is stored under the name of an interface.
        let class = loaded_type(field.holder(), field.descriptor)
            .filter(|class| field.kind == Kind::Reference && !class.innermost().is_interface());
        if let Some(class) = class.filter(|class| self.conforms(value, class).is_none()) {
            self.state.facts.push((value, Fact::Instance(class)));
        }
    }

    fn has_verdict(&mut self, verdict: Value, wanted: u8) -> Test {
        let wanted = self.binary_with(Opcode::Band, verdict, wanted.into());
        !self.is_zero(wanted)
    }

    fn verdict(&mut self, object: Value, class: &'static Class) -> Value {
        let shape = self.shape(object);
        self.push_once(Operation::Subtype(class), Kind::Int, &[shape])
    }

    pub(super) fn is_instance(&mut self, object: Value, class: &'static Class) -> Test {
        match self.conforms(object, class) {
            _ if self.constant_of(object) == Some(0) => self.certainly(false),
            Some(true) => !self.is_zero(object),
            Some(false) => self.certainly(false),
            None if has_one_shape(class) => self.has_shape(object, class.shape),
            None => {
                let verdict = self.verdict(object, class);
                let test = self.has_verdict(verdict, IS_SUBTYPE);
                self.mean(test, object, Fact::Instance(class))
            }
        }
    }

    /// Goes on only if it is null, or an instance of `class`.
    pub(super) fn cast(&mut self, object: Value, class: &'static Class) -> Step {
        let test = match self.conforms(object, class) {
            Some(true) => return Ok(()),
            _ if self.constant_of(object) == Some(0) => return Ok(()),
            Some(false) => self.is_zero(object),
            None if self.is_non_null(object) => self.is_instance(object, class),
            None => {
                let verdict = self.verdict(object, class);
                self.has_verdict(verdict, IS_SUBTYPE | IS_NULL)
            }
        };
        self.guard(test)?;
        self.state.facts.push((object, Fact::Instance(class)));
        Ok(())
    }

    /// The instruction is a cast. One that has never met null need not let that pass.
    pub(super) fn cast_as_profiled(&mut self, object: Value, class: &'static Class) -> Step {
        if self.conforms(object, class).is_none() && !self.scope.instruction().has_met_odd_case() {
            self.non_null(object)?;
        }
        self.cast(object, class)
    }

    /// Goes on only if `array` can hold `element`.
    pub(super) fn check_element(&mut self, array: Value, element: Value) -> Step {
        match self.exact_class(array).and_then(Class::component) {
            Some(component) => self.cast(element, component),
            None if self.constant_of(element) == Some(0) => Ok(()),
            None if !self.scope.instruction().has_met_odd_case() => {
                let is_plain = self.has_shape(array, class::OBJECT.get().array_class().shape);
                self.guard(is_plain)
            }
            None => {
                let shapes = [self.shape(array), self.shape(element)];
                let verdict = self.push_once(Operation::ElementSubtype, Kind::Int, &shapes);
                let test = self.has_verdict(verdict, IS_SUBTYPE | IS_NULL);
                self.guard(test)
            }
        }
    }
}
