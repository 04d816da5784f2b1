//! From the bytes of a class file to a class (JVMS 5.3.5).

use std::mem::MaybeUninit;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use pirn_classfile::{ClassFile, Error, Trust};

use super::layout::Layout;
use super::member::Holder;
use super::mirror::{CLASS_DATA, DOMAIN};
use super::{Form, Loader, Module, access};
use crate::jvmti::classes::{loading, system};
use crate::prelude::*;
use crate::{boot, unloading};

/// Real hierarchies are a few classes deep, and each level takes native stack.
const MAX_NESTED_DEFINITIONS: usize = 1024;

/// A superclass, and the direct interfaces.
type Supertypes = (Option<&'static Class>, Box<[&'static Class]>);

/// A class to define.
#[derive(Default)]
pub(crate) struct Definition<'a> {
    /// What the file must call its class. A hidden class takes this name instead.
    pub(crate) name: Option<Name<'a>>,
    pub(crate) domain: Option<Ref>,
    pub(crate) class_data: Option<Ref>,
    /// Where it came from, for `-verbose:class`.
    pub(crate) source: Option<&'a str>,
    /// The JDK vouches for it, so it is neither format-checked nor verified.
    pub(crate) is_trusted: bool,
    pub(crate) hidden: Option<Hidden>,
}

#[derive(Clone, Copy)]
pub(crate) struct Hidden {
    /// The host of the nest that it joins, if it joins one.
    pub(crate) nest_host: Option<&'static Class>,
    /// It is unloaded only with its loader.
    pub(crate) is_strong: bool,
}

impl Loader {
    /// Defines a class, and keeps it alive for the current scope. One that is refused leaves nothing
    /// behind, unless it has lost a race with another thread.
    pub(crate) fn define(
        &'static self,
        thread: &JavaThread,
        bytes: Vec<u8>,
        definition: &Definition<'_>,
    ) -> Result<&'static Class> {
        let dies_alone = definition.hidden.is_some_and(|hidden| !hidden.is_strong);
        if dies_alone || !self.owner.is_permanent() {
            unloading::collect_if_due(thread);
        }
        let transformed = loading::transform(thread, self, &bytes, definition);
        let is_transformed = transformed.is_some();
        let is_sound = definition.is_trusted && !is_transformed;
        let mut bytes = transformed.unwrap_or(bytes);
        bytes.shrink_to_fit();
        // SAFETY: they go to the class's owner, or are dropped after the class.
        let (file, supertypes) =
            self.admit(thread, unsafe { lend(&bytes) }, definition, is_sound)?;
        let place = Box::<Class>::new_uninit();
        let hidden_name = definition.hidden.map(|_| {
            let suffix = format!("+{:#018x}", place.as_ptr().addr());
            [definition.name.unwrap_or(file.name).0, suffix.as_bytes()].concat()
        });
        // SAFETY: as above.
        let name = (hidden_name.as_ref()).map_or(file.name, |name| Name(unsafe { lend(name) }));
        let mut class = self.draft(place, name, file, supertypes, definition);
        class.is_transformed = is_transformed;
        if !is_sound {
            access::check_supertypes(thread, &class)?;
        }
        if !class.is_hidden {
            self.constrained(thread, &class, || ())?;
        }
        if dies_alone {
            class.owner = Owner::new_for_classes();
            class.owner.need(self.owner);
        }
        // The tables that are made of them take about as much again.
        class.owner.charge(2 * bytes.len());
        class.owner.own((bytes, hidden_name));
        let class = class.settle(definition.hidden);
        if dies_alone {
            thread.local(class.mirror());
        }
        if definition.domain.is_some() || definition.class_data.is_some() {
            DOMAIN.set(thread, class.mirror(), definition.domain);
            CLASS_DATA.set(thread, class.mirror(), definition.class_data);
        }
        let published = if class.is_hidden {
            class
        } else {
            self.publish(thread, class)?
        };
        if published != class {
            return Ok(published);
        }
        if system::VERBOSE_CLASS.load(Relaxed) {
            say!(
                "[class,load] {class} source: {}",
                definition.source.unwrap_or("memory")
            );
        }
        if is_transformed {
            loading::transformed_in(thread, class.module)?;
        }
        loading::loaded(thread, class);
        Ok(class)
    }

    /// Parses the file, and loads the supertypes.
    fn admit(
        &'static self,
        thread: &JavaThread,
        bytes: &'static [u8],
        definition: &Definition<'_>,
        is_sound: bool,
    ) -> Result<(ClassFile<'static>, Supertypes)> {
        let file = parse(thread, bytes, definition, is_sound)?;
        if !self.is_boot() && file.name.starts_with(b"java/") && !self.is_platform() {
            let message = format_args!("Prohibited package name: {}", file.name.package().dotted());
            return Err(thread.throw(Exception::Security, message));
        }
        let supertypes = self.load_supertypes(thread, &file)?;
        match self
            .loaded(file.name)
            .filter(|_| definition.hidden.is_none() && !self.is_boot())
        {
            Some(earlier) => Err(self.refuse_duplicate(thread, earlier)),
            None => Ok((file, supertypes)),
        }
    }

    fn load_supertypes(
        &'static self,
        thread: &JavaThread,
        file: &ClassFile<'static>,
    ) -> Result<Supertypes> {
        let (is_circular, depth) = thread.with_rare(|rare| {
            (
                rare.defining.contains(&(self, file.name)),
                rare.defining.len(),
            )
        });
        if is_circular {
            return Err(thread.throw(Exception::ClassCircularity, file.name));
        }
        if depth >= MAX_NESTED_DEFINITIONS {
            return Err(thread.throw_stack_overflow());
        }
        thread.with_rare(|rare| rare.defining.push((self, file.name)));
        let load = |name: Name<'_>| self.load(thread, name);
        let interfaces: Result<Box<[_]>> = file.interfaces.iter().copied().map(load).collect();
        let loaded = interfaces
            .and_then(|interfaces| Ok((file.superclass.map(load).transpose()?, interfaces)));
        thread.with_rare(|rare| rare.defining.pop());
        loaded
    }

    /// A class that nothing else knows of, and that has no shape yet.
    fn draft(
        &'static self,
        place: Box<MaybeUninit<Class>>,
        name: Name<'static>,
        file: ClassFile<'static>,
        (superclass, interfaces): Supertypes,
        definition: &Definition<'_>,
    ) -> Box<Class> {
        let holder = Holder(place.as_ptr());
        let mut layout = superclass.map_or_else(Layout::empty, |parent| parent.layout.clone());
        let fields = layout.extend(holder, &file, self.is_boot());
        let inherited = superclass.filter(|_| !file.flags.contains(Flags::INTERFACE));
        let mut table_length = inherited.map_or(0, Class::table_length);
        let methods = file.methods.iter().enumerate().map(|(index, member)| {
            let method = Method::new(holder, member, index, table_length);
            table_length += usize::from(!method.is_static());
            method
        });
        let (methods, flags) = (methods.collect(), file.flags);
        let module = self.module_of(name.package(), definition.is_trusted);
        let mut class = Class {
            flags,
            fields,
            methods,
            instance_size: layout.size(),
            layout,
            is_hidden: definition.hidden.is_some(),
            is_trusted: definition.is_trusted,
            ..Class::outline(
                name,
                Form::File(Box::new(file)),
                self,
                module,
                superclass,
                interfaces,
            )
        };
        class.make_tables(table_length);
        class.has_finalizer = boot::options().finalization && class.needs_finalizing();
        Box::write(place, class)
    }
}

/// # Safety
///
/// The result is not used once `bytes` have been changed or dropped.
unsafe fn lend(bytes: &[u8]) -> &'static [u8] {
    // SAFETY: the caller's promise.
    unsafe { &*ptr::from_ref(bytes) }
}

fn parse(
    thread: &JavaThread,
    bytes: &'static [u8],
    definition: &Definition<'_>,
    is_sound: bool,
) -> Result<ClassFile<'static>> {
    let trust = if is_sound {
        Trust::Jdk
    } else {
        Trust::Untrusted {
            enable_preview: boot::options().enable_preview,
        }
    };
    let (exception, message) = match (
        ClassFile::parse_named(bytes, trust, definition.name),
        definition.name,
    ) {
        (Ok(file), Some(name)) if name != file.name && definition.hidden.is_none() => (
            Exception::NoClassDefFound,
            format!("{name} (wrong name: {})", file.name),
        ),
        (Ok(file), _) => return Ok(file),
        (Err(Error::Format(message)), _) => (Exception::ClassFormat, message),
        (Err(Error::UnsupportedVersion(message)), _) => {
            (Exception::UnsupportedClassVersion, message)
        }
        (Err(Error::NotAClass(message)), _) => (Exception::NoClassDefFound, message),
    };
    Err(thread.throw(exception, message))
}

impl Class {
    /// Gives a draft to its owner, and makes it known.
    fn settle(mut self: Box<Self>, hidden: Option<Hidden>) -> &'static Self {
        let owner = self.owner;
        self.shape = owner.new_shape(self.layout.shape());
        owner.charge(size_of_val(&*self.methods) + size_of_val(&*self.fields));
        owner.charge(self.table_length() * size_of::<&Method>());
        let class = owner.adopt(self);
        class.register();
        if let Some(hidden) = hidden {
            let host = hidden.nest_host.unwrap_or(class);
            owner.need(class.nest_host.get_or_init(|| host).owner);
        }
        class
    }

    /// A class with its place in the hierarchy, and nothing else.
    pub(super) fn outline(
        name: Name<'static>,
        form: Form,
        loader: &'static Loader,
        module: &'static Module,
        superclass: Option<&'static Self>,
        interfaces: Box<[&'static Self]>,
    ) -> Self {
        static SERIALS: AtomicU32 = AtomicU32::new(0);
        let mut all_interfaces = Vec::new();
        let inherited = interfaces
            .iter()
            .chain(&superclass)
            .flat_map(|parent| &parent.all_interfaces);
        for &interface in interfaces.iter().chain(inherited) {
            if !all_interfaces.contains(&interface) {
                all_interfaces.push(interface);
            }
        }
        let ancestors = superclass
            .into_iter()
            .flat_map(|parent| parent.ancestors.iter().copied().chain([parent]));
        Self {
            name,
            flags: Flags::empty(),
            form,
            loader,
            module,
            owner: loader.owner,
            serial: SERIALS.fetch_add(1, Relaxed),
            ancestors: ancestors.collect(),
            subclasses: Default::default(),
            interfaces,
            all_interfaces: all_interfaces.into(),
            fields: Box::default(),
            methods: Box::default(),
            tables: Default::default(),
            shape: 0,
            instance_size: 0,
            layout: Layout::empty(),
            element_kind: None,
            has_finalizer: false,
            is_hidden: false,
            is_trusted: true,
            is_transformed: false,
            bias: pirn::vm::BiasClass::new(name.text()),
            progress: Default::default(),
            resolved: Default::default(),
            modifiers: OnceLock::new(),
            mirror: OnceLock::new(),
            array_class: OnceLock::new(),
            nest_host: OnceLock::new(),
        }
    }

    /// Whether its `finalize` does more than return.
    fn needs_finalizing(&self) -> bool {
        let file = self.file().expect("it is being defined");
        let own = file.methods.iter().find(|method| {
            method.name == "finalize"
                && method.descriptor == "()V"
                && !method.flags.contains(Flags::STATIC)
        });
        match own {
            Some(method) => method
                .code(&file.pool)
                .is_none_or(|code| code.bytes.len() > 1),
            None => self.superclass().is_some_and(|parent| parent.has_finalizer),
        }
    }
}
