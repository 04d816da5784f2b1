//! The run-time constant pool (JVMS 5.1, 5.4.3). Instructions keep what they resolve, so this is
//! off the fast path.

use std::ptr;

use parking_lot::Mutex;
use pirn_classfile::Constant;
use rustc_hash::FxHashMap;

use super::access;
use crate::invoke::{self, Adapter};
use crate::prelude::*;
use crate::throw::MESSAGE;

/// An `invokedynamic` instruction, each of which is linked by itself.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct CallSite {
    pub(crate) method: u16,
    pub(crate) bci: u16,
}

type Key = (u16, Option<CallSite>);

#[derive(Clone, Copy)]
enum Resolved {
    Class(&'static Class),
    Field(&'static Field),
    Method(&'static Method),
    Adapter(&'static Adapter),
    Object(Option<Kept>),
    /// The bits of a dynamic constant.
    Primitive(u64),
    Failed(&'static Failure),
}

/// A `LinkageError`, which each later attempt must throw too. The error itself would keep the classes of
/// its trace alive.
struct Failure {
    class: &'static Class,
    message: Option<String>,
}

#[derive(Default)]
pub(super) struct Cache(Mutex<FxHashMap<Key, Resolved>>);

/// Takes from an entry what its constant's kind says that it holds.
macro_rules! expect {
    ($variant:ident, $resolved:expr) => {
        match $resolved? {
            Resolved::$variant(value) => Ok(value),
            _ => unreachable!("an entry is of its constant's kind"),
        }
    };
}

impl Class {
    /// Threads that race each resolve, and all get the first one's answer.
    fn resolve(
        &self,
        thread: &JavaThread,
        key: Key,
        find: impl FnOnce() -> Result<Resolved>,
    ) -> Result<Resolved> {
        let known = self.resolved.0.lock().get(&key).copied();
        let mut own_failure = None;
        let resolved = match known {
            Some(resolved) => resolved,
            None => {
                let found = thread.scope(|| match find() {
                    Err(Thrown) if thread.has_thrown(Exception::Linkage) => {
                        let error = thread.pending_exception().expect("it has thrown");
                        let message = MESSAGE.get_raw(error).map(string::to_text);
                        let class = error.class();
                        self.owner.need(class.owner);
                        let failure = self.owner.own(Failure { class, message });
                        own_failure = Some(failure);
                        Ok(Resolved::Failed(failure))
                    }
                    outcome => outcome,
                })?;
                *self.resolved.0.lock().entry(key).or_insert(found)
            }
        };
        match resolved {
            Resolved::Failed(failure) if own_failure.is_some_and(|own| ptr::eq(own, failure)) => {
                Err(Thrown)
            }
            Resolved::Failed(Failure { class, message }) => {
                thread.exception.take();
                Err(thread.throw_new(class, message.as_deref()))
            }
            resolved => {
                if known.is_none() && thread.has_thrown(Exception::Linkage) {
                    // Another thread has succeeded meanwhile.
                    thread.exception.take();
                }
                Ok(resolved)
            }
        }
    }

    /// The classes and objects that its constants have been resolved to, each with its index.
    pub(crate) fn resolved_constants(&self) -> Vec<(u16, Ref)> {
        let entries = self.resolved.0.lock().clone().into_iter();
        let objects = entries.filter_map(|((index, _), resolved)| match resolved {
            Resolved::Class(class) => Some((index, class.mirror())),
            Resolved::Object(object) => Some((index, object?.get())),
            _ => None,
        });
        objects.collect()
    }

    /// The class that `name` means in this class's file.
    pub(crate) fn load_named(
        &'static self,
        thread: &JavaThread,
        name: Name<'_>,
    ) -> Result<&'static Self> {
        if self.name == name {
            Ok(self)
        } else {
            self.loader.load(thread, name)
        }
    }

    pub(crate) fn resolve_class(
        &'static self,
        thread: &JavaThread,
        index: u16,
    ) -> Result<&'static Self> {
        // A hidden class can be named in no other way.
        if self.file().is_some_and(|file| file.this_class == index) {
            return Ok(self);
        }
        expect!(
            Class,
            self.resolve(thread, (index, None), || {
                let class = self.load_named(thread, self.pool().class_name(index))?;
                access::check_class(thread, self, class)?;
                Ok(Resolved::Class(class))
            })
        )
    }

    pub(crate) fn resolve_field(
        &'static self,
        thread: &JavaThread,
        index: u16,
    ) -> Result<&'static Field> {
        expect!(
            Field,
            self.resolve(thread, (index, None), || {
                let member = self.pool().member(index);
                let class = self.resolve_class(thread, member.class)?;
                class
                    .link_field(thread, Some(self), member.name, member.descriptor)
                    .map(Resolved::Field)
            })
        )
    }

    pub(crate) fn resolve_method(
        &'static self,
        thread: &JavaThread,
        index: u16,
    ) -> Result<&'static Method> {
        expect!(
            Method,
            self.resolve(thread, (index, None), || {
                let member = self.pool().member(index);
                let class = self.resolve_class(thread, member.class)?;
                if class.is_interface() != member.is_interface {
                    let (found, wanted) = if member.is_interface {
                        ("class", "interface")
                    } else {
                        ("interface", "class")
                    };
                    let message = format_args!("Found {found} {class}, but {wanted} was expected");
                    return Err(thread.throw(Exception::IncompatibleClassChange, message));
                }
                class
                    .link_method(thread, Some(self), member.name, member.descriptor)
                    .map(Resolved::Method)
            })
        )
    }

    /// Links an `invokedynamic`, or a call of a signature-polymorphic method, once.
    pub(crate) fn resolve_adapter(
        &self,
        thread: &JavaThread,
        index: u16,
        site: CallSite,
        link: impl FnOnce() -> Result<Adapter>,
    ) -> Result<&'static Adapter> {
        expect!(
            Adapter,
            self.resolve(thread, (index, Some(site)), || Ok(Resolved::Adapter(
                self.owner.own(link()?)
            )))
        )
    }

    /// The value of a constant that `ldc` can load. A handle in it lasts as long as the class.
    pub(crate) fn resolve_constant(
        &'static self,
        thread: &JavaThread,
        index: u16,
    ) -> Result<Value> {
        let (pool, key) = (self.pool(), (index, None));
        let keep = |object: Ref| self.owner.keep(object);
        let object = |make: &dyn Fn() -> Result<Ref>| {
            self.resolve(thread, key, || Ok(Resolved::Object(Some(keep(make()?)))))
        };
        let (resolved, kind) = match pool.get(index) {
            Constant::Integer(value) => return Ok(value.into()),
            Constant::Long(value) => return Ok(value.into()),
            Constant::Float(value) => return Ok(value.into()),
            Constant::Double(value) => return Ok(value.into()),
            Constant::Class(_) => return Ok(self.resolve_class(thread, index)?.into()),
            Constant::String(text) => (
                object(&|| string::intern_name(thread, pool.utf8(text))),
                Kind::Reference,
            ),
            Constant::MethodType(descriptor) => (
                object(&|| invoke::method_type(thread, self, pool.utf8(descriptor))),
                Kind::Reference,
            ),
            Constant::MethodHandle { .. } => (
                object(&|| invoke::method_handle_constant(thread, self, index)),
                Kind::Reference,
            ),
            Constant::Dynamic { name_and_type, .. } => {
                let resolved = self.resolve(thread, key, || {
                    // Constants may depend on each other, even in a cycle.
                    thread.check_native_stack()?;
                    Ok(match invoke::dynamic_constant(thread, self, index)? {
                        Value::Ref(object) => Resolved::Object(object.map(keep)),
                        primitive => Resolved::Primitive(primitive.bits()),
                    })
                });
                (resolved, Kind::of(pool.name_and_type(name_and_type).1))
            }
            _ => unreachable!("the class has been verified"),
        };
        Ok(match resolved? {
            Resolved::Primitive(bits) => Value::from_bits(thread, kind, bits),
            other => Value::Ref(expect!(Object, Ok::<_, Thrown>(other))?.map(Kept::get)),
        })
    }
}
