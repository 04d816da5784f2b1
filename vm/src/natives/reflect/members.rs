//! The objects that stand for fields, methods, constructors, parameters and record components.
//! The `slot` of the first three is the member's index in its class.

use pirn_classfile::{Member, parameters, return_type};

use super::classes::is_record;
use super::{Raw, mirrors, pool, signature};
use crate::natives::{Binding, native};
use crate::prelude::*;

pub(super) const CLASS: &[Binding] = &[
    native!("getDeclaredFields0", declared_fields),
    native!("getDeclaredMethods0", declared_methods::<false>),
    native!("getDeclaredConstructors0", declared_methods::<true>),
    native!("getRecordComponents0", record_components),
];

pub(super) const EXECUTABLE: &[Binding] = &[
    native!("getParameters0", declared_parameters),
    native!("getTypeAnnotationBytes0", method_type_annotations),
];

pub(super) const FIELD: &[Binding] = &[native!("getTypeAnnotationBytes0", field_type_annotations)];

/// One of `Field`, `Method` and `Constructor`.
struct Sort {
    holder: KnownField<Reference>,
    slot: KnownField<i32>,
    constructor: &'static str,
}

static FIELDS: Sort = Sort::new(
    "java/lang/reflect/Field",
    "(Ljava/lang/Class;Ljava/lang/String;Ljava/lang/Class;IZILjava/lang/String;[B)V",
);
static METHODS: Sort = Sort::new(
    "java/lang/reflect/Method",
    "(Ljava/lang/Class;Ljava/lang/String;[Ljava/lang/Class;Ljava/lang/Class;[Ljava/lang/Class;IILjava/lang/String;[B[B[B)V",
);
static CONSTRUCTORS: Sort = Sort::new(
    "java/lang/reflect/Constructor",
    "(Ljava/lang/Class;[Ljava/lang/Class;[Ljava/lang/Class;IILjava/lang/String;[B[B)V",
);

impl Sort {
    const fn new(class: &'static str, constructor: &'static str) -> Self {
        Self {
            holder: KnownField::new(class, "clazz"),
            slot: KnownField::new(class, "slot"),
            constructor,
        }
    }

    fn class(&self) -> &'static Class {
        self.slot.field().holder()
    }

    fn make(&self, thread: &JavaThread, arguments: &[Value]) -> Result<Ref> {
        thread.construct(self.class(), self.constructor, arguments)
    }

    /// The class that declares the member, and its index there.
    fn place(&self, reflected: Ref) -> (&'static Class, usize) {
        let holder = self
            .holder
            .get_raw(reflected)
            .expect("a member has a class");
        (Class::of_mirror(holder), self.slot.get(reflected) as usize)
    }
}

/// What a `java.lang.reflect.Field` stands for.
pub(crate) fn field_of(reflected: Ref) -> &'static Field {
    let (class, index) = FIELDS.place(reflected);
    &class.fields[index]
}

/// What a `java.lang.reflect.Method` or `Constructor` stands for.
pub(crate) fn method_of(reflected: Ref) -> &'static Method {
    let sort = if reflected.class() == METHODS.class() {
        &METHODS
    } else {
        &CONSTRUCTORS
    };
    let (class, index) = sort.place(reflected);
    &class.methods[index]
}

/// Whether not even `setAccessible` lets Java code assign the field.
pub(crate) fn is_trusted_final(field: &Field) -> bool {
    let class = field.holder();
    field.flags.contains(Flags::FINAL) && (field.is_static() || class.is_hidden || is_record(class))
}

fn declaration(field: &Field) -> &'static Member<'static> {
    field
        .declaration()
        .expect("Java code sees no injected field")
}

/// A new `java.lang.reflect.Field`.
pub(crate) fn reflect_field(thread: &JavaThread, field: &'static Field) -> Result<Ref> {
    let (class, attributes) = (field.holder(), declaration(field).attributes);
    thread.escape(|| {
        let arguments = [
            class.into(),
            string::intern_name(thread, field.name)?.into(),
            class.loader.load_type(thread, field.descriptor)?.into(),
            Value::Int(field.flags.bits().into()),
            is_trusted_final(field).into(),
            Value::Int(field.index as i32),
            signature(thread, class, attributes)?.into(),
            Raw::Annotations.bytes(thread, class, attributes)?.into(),
        ];
        FIELDS.make(thread, &arguments)
    })
}

/// A new `java.lang.reflect.Method` or `Constructor`.
pub(crate) fn reflect_method(thread: &JavaThread, method: &'static Method) -> Result<Ref> {
    let (class, attributes) = (method.holder(), method.attributes());
    let load = |descriptor| class.loader.load_type(thread, descriptor);
    let raw = |attribute: Raw| attribute.bytes(thread, class, attributes).map(Value::from);
    let taken: Vec<_> = parameters(method.descriptor)
        .map(load)
        .collect::<Result<_>>()?;
    let returned = load(return_type(method.descriptor))?;
    let thrown = method.declaration().exceptions(class.pool()).into_iter();
    let thrown: Vec<_> = thrown
        .map(|index| class.resolve_class(thread, index))
        .collect::<Result<_>>()?;
    thread.escape(|| {
        let taken = mirrors(thread, &taken)?.into();
        let common = [
            mirrors(thread, &thrown)?.into(),
            Value::Int(method.flags.bits().into()),
            Value::Int(method.index.into()),
            signature(thread, class, attributes)?.into(),
            raw(Raw::Annotations)?,
            raw(Raw::ParameterAnnotations)?,
        ];
        if method.is_constructor() {
            return CONSTRUCTORS.make(thread, &[&[class.into(), taken], &common[..]].concat());
        }
        let first = [
            class.into(),
            string::intern_name(thread, method.name)?.into(),
            taken,
            returned.into(),
        ];
        METHODS.make(
            thread,
            &[&first[..], &common, &[raw(Raw::AnnotationDefault)?]].concat(),
        )
    })
}

fn is_listed(flags: Flags, public_only: bool) -> bool {
    !public_only || flags.contains(Flags::PUBLIC)
}

fn declared_fields(thread: &JavaThread, class: &'static Class, public_only: bool) -> Result<Ref> {
    class.link(thread)?;
    let declared = class
        .fields
        .iter()
        .filter(|field| field.declaration().is_some());
    let fields: Vec<_> = declared
        .filter(|field| is_listed(field.flags, public_only))
        .collect();
    thread.new_array_of(FIELDS.class(), fields, |field| reflect_field(thread, field))
}

fn declared_methods<const ARE_CONSTRUCTORS: bool>(
    thread: &JavaThread,
    class: &'static Class,
    public_only: bool,
) -> Result<Ref> {
    class.link(thread)?;
    let is_wanted = |method: &&Method| {
        method.is_constructor() == ARE_CONSTRUCTORS
            && method.name != "<clinit>"
            && is_listed(method.flags, public_only)
    };
    let methods: Vec<_> = class.methods.iter().filter(is_wanted).collect();
    let sort = if ARE_CONSTRUCTORS {
        &CONSTRUCTORS
    } else {
        &METHODS
    };
    thread.new_array_of(sort.class(), methods, |method| {
        reflect_method(thread, method)
    })
}

fn field_type_annotations(thread: &JavaThread, reflected: Ref) -> Result<Option<Ref>> {
    let field = field_of(reflected);
    Raw::TypeAnnotations.bytes(thread, field.holder(), declaration(field).attributes)
}

fn method_type_annotations(thread: &JavaThread, reflected: Ref) -> Result<Option<Ref>> {
    let method = method_of(reflected);
    Raw::TypeAnnotations.bytes(thread, method.holder(), method.attributes())
}

fn declared_parameters(thread: &JavaThread, reflected: Ref) -> Result<Option<Ref>> {
    static PARAMETER: KnownClass = KnownClass::new("java/lang/reflect/Parameter");
    let method = method_of(reflected);
    let class = method.holder();
    let Some(declared) = method.declaration().parameters(class.pool()) else {
        return Ok(None);
    };
    let array = thread.new_array_of(
        PARAMETER.get(),
        declared.into_iter().enumerate(),
        |(index, (name, flags))| {
            let name = (name != 0)
                .then(|| pool::text_at(thread, class, name.into()))
                .transpose()?;
            let arguments = [
                name.into(),
                Value::Int(flags.into()),
                reflected.into(),
                Value::Int(index as i32),
            ];
            thread.construct(
                PARAMETER.get(),
                "(Ljava/lang/String;ILjava/lang/reflect/Executable;I)V",
                &arguments,
            )
        },
    );
    array.map(Some)
}

fn record_components(thread: &JavaThread, class: &'static Class) -> Result<Option<Ref>> {
    const COMPONENT: &str = "java/lang/reflect/RecordComponent";
    static PARTS: [KnownField<Reference>; 7] = [
        KnownField::new(COMPONENT, "clazz"),
        KnownField::new(COMPONENT, "name"),
        KnownField::new(COMPONENT, "type"),
        KnownField::new(COMPONENT, "accessor"),
        KnownField::new(COMPONENT, "signature"),
        KnownField::new(COMPONENT, "annotations"),
        KnownField::new(COMPONENT, "typeAnnotations"),
    ];
    let Some(components) = class.file().and_then(|file| file.record_components()) else {
        return Ok(None);
    };
    let sort = PARTS[0].field().holder();
    let array = thread.new_array_of(
        sort,
        components,
        |Member {
             name,
             descriptor,
             attributes,
             ..
         }| {
            let accessor = class.declared_method(name, Name(&[b"()", descriptor.0].concat()));
            let values = [
                Some(class.mirror()),
                Some(string::intern_name(thread, name)?),
                Some(class.loader.load_type(thread, descriptor)?.mirror()),
                accessor
                    .map(|method| reflect_method(thread, method))
                    .transpose()?,
                signature(thread, class, attributes)?,
                Raw::Annotations.bytes(thread, class, attributes)?,
                Raw::TypeAnnotations.bytes(thread, class, attributes)?,
            ];
            let component = thread.new_instance(sort)?;
            for (part, value) in PARTS.iter().zip(values) {
                part.set(thread, component, value);
            }
            Ok(component)
        },
    );
    array.map(Some)
}
