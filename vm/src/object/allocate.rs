//! Making objects.

use pirn_heap::{FIELDS_OFFSET, LENGTH_OFFSET};

use super::{Array, ELEMENTS_OFFSET, Primitive, size_shift};
use crate::prelude::*;

/// HotSpot's limit, which programs expect.
const MAX_ARRAY_LENGTH: usize = i32::MAX as usize - 2;

static REGISTER_FINALIZER: KnownMethod = KnownMethod::new(
    "java/lang/ref/Finalizer",
    "register",
    "(Ljava/lang/Object;)V",
);

#[inline(always)]
pub(crate) fn array_size(element_shift: u8, length: usize) -> usize {
    (ELEMENTS_OFFSET + (length << element_shift)).next_multiple_of(8)
}

impl JavaThread {
    #[inline]
    fn allocate(&self, shape: u32, size: usize) -> Result<Obj> {
        let mutator = self.mutator();
        let object = mutator
            .try_allocate(shape, size)
            .or_else(|| mutator.allocate(shape, size));
        object.ok_or_else(|| self.throw_out_of_memory())
    }

    /// An instance on which no constructor has run. The class is initialised first.
    pub(crate) fn new_instance(&self, class: &'static Class) -> Result<Ref> {
        let object = self.new_unfinalized(class)?;
        self.register_finalizer(class, object).map(|()| object)
    }

    /// As [`new_instance`](Self::new_instance), but its finalizer has yet to be registered.
    pub(crate) fn new_unfinalized(&self, class: &'static Class) -> Result<Ref> {
        if class.flags.intersects(Flags::ABSTRACT | Flags::INTERFACE) {
            return Err(self.throw(Exception::Instantiation, class));
        }
        class.initialize(self)?;
        Ok(self.local(self.allocate(class.shape, class.instance_size as usize)?))
    }

    /// As [`new_instance`](Self::new_instance), for a concrete class that need not be initialised.
    #[inline]
    pub(crate) fn new_blank(&self, class: &'static Class) -> Result<Ref> {
        let object = self.local(self.allocate(class.shape, class.instance_size as usize)?);
        self.register_finalizer(class, object).map(|()| object)
    }

    /// Does nothing unless `class`, which is the object's, has one.
    #[inline]
    pub(crate) fn register_finalizer(&self, class: &Class, object: Ref) -> Result {
        if class.has_finalizer {
            REGISTER_FINALIZER.call(self, &[object.into()])?;
        }
        Ok(())
    }

    /// Makes an object with the constructor that has `descriptor`.
    pub(crate) fn construct(
        &self,
        class: &'static Class,
        descriptor: &str,
        arguments: &[Value],
    ) -> Result<Ref> {
        let Some(constructor) = class.declared_method("<init>".into(), descriptor.into()) else {
            return Err(self.throw(
                Exception::NoSuchMethod,
                format_args!("{class}.<init>{descriptor}"),
            ));
        };
        let object = self.new_instance(class)?;
        self.call(constructor, &[&[object.into()], arguments].concat())?;
        Ok(object)
    }

    /// An array of class `class`, which is an array class.
    pub(crate) fn new_array(&self, class: &'static Class, length: usize) -> Result<Ref> {
        if length > MAX_ARRAY_LENGTH {
            return Err(self.throw(
                Exception::OutOfMemory,
                "Requested array size exceeds VM limit",
            ));
        }
        let shift = size_shift(class.element_kind.expect("it is an array class"));
        let array = self.allocate(class.shape, array_size(shift, length))?;
        // SAFETY: the array has room for that many elements, and nobody has seen it.
        unsafe { array.write(LENGTH_OFFSET, length as i32) };
        Ok(self.local(array))
    }

    /// Turns a length that Java code gave into one for [`new_array`](Self::new_array).
    pub(crate) fn check_length(&self, length: i32) -> Result<usize> {
        length
            .try_into()
            .map_err(|_| self.throw(Exception::NegativeArraySize, length))
    }

    /// Nested arrays, as `multianewarray` makes them.
    pub(crate) fn new_nested_arrays(&self, class: &'static Class, lengths: &[i32]) -> Result<Ref> {
        lengths
            .iter()
            .try_for_each(|&length| self.check_length(length).map(drop))?;
        let (&length, inner) = lengths.split_first().expect("there is a dimension");
        let component = class.component().expect("it has that many dimensions");
        if inner.is_empty() {
            return self.new_array(class, length as usize);
        }
        self.new_array_of(component, 0..length, |_| {
            self.new_nested_arrays(component, inner)
        })
    }

    pub(crate) fn new_primitive_array<T: Primitive>(&self, values: &[T]) -> Result<Ref> {
        let array = self.new_array(Class::primitive(T::KIND).array_class(), values.len())?;
        array.fill_from(0, values);
        Ok(array)
    }

    /// An array with one element for each of `items`. Each call of `make` is a scope of its own.
    pub(crate) fn new_array_of<Item, Element: Into<Option<Ref>>>(
        &self,
        component: &'static Class,
        items: impl IntoIterator<Item = Item, IntoIter: ExactSizeIterator>,
        mut make: impl FnMut(Item) -> Result<Element>,
    ) -> Result<Ref> {
        let items = items.into_iter();
        let array = self.new_array(component.array_class(), items.len())?;
        for (index, item) in items.enumerate() {
            self.scope(|| {
                make(item).map(|element| array.set_element(self, index, element.into()))
            })?;
        }
        Ok(array)
    }

    /// A shallow copy, as `Object.clone` makes.
    pub(crate) fn copy_of(&self, original: Ref) -> Result<Ref> {
        let class = original.class();
        let copy = match class.element_kind {
            Some(_) => self.new_array(class, original.length())?,
            None => self.new_blank(class)?,
        };
        // SAFETY: the two have one shape and size, a multiple of 8. The barrier follows the stores.
        unsafe {
            let size = pirn_heap::size_of(copy.obj());
            let (from, to) = (original.obj(), copy.obj());
            if class
                .element_kind
                .is_some_and(|kind| kind != Kind::Reference)
            {
                let body = size - FIELDS_OFFSET;
                super::racing::copy(from.at(FIELDS_OFFSET), to.at(FIELDS_OFFSET), body);
            } else {
                // `memcpy` might tear a reference or a volatile long that another thread is storing.
                to.write(FIELDS_OFFSET, from.read::<i32>(FIELDS_OFFSET));
                for offset in (FIELDS_OFFSET.next_multiple_of(8)..size).step_by(8) {
                    to.write(offset, from.read::<i64>(offset));
                }
            }
            self.mutator().after_store(copy.obj());
        }
        Ok(copy)
    }
}
