//! Tables of attributes (JVMS 4.7), left raw until they are asked for.

use crate::reader::{Reader, Truncated};
use crate::{Name, Pool};
use std::iter;

/// The attributes of a class, field, method, method body or record component.
#[derive(Clone, Copy, Default)]
pub struct Attributes<'a>(&'a [u8]);

impl<'a> Attributes<'a> {
    pub(crate) fn read(reader: &mut Reader<'a>) -> Result<Self, Truncated> {
        let count = reader.u16()?;
        let start = reader.0;
        for _ in 0..count {
            reader.u16()?;
            reader.sized()?;
        }
        Ok(Attributes(&start[..start.len() - reader.0.len()]))
    }

    /// The pool index of each attribute's name, and its body.
    pub(crate) fn entries(self) -> impl Iterator<Item = (u16, &'a [u8])> {
        let mut reader = Reader(self.0);
        iter::from_fn(move || Some((reader.u16().ok()?, reader.sized().ok()?)))
    }

    pub(crate) fn find_all(self, pool: &Pool<'a>, name: &str) -> impl Iterator<Item = &'a [u8]> {
        self.entries().filter_map(move |(index, body)| {
            let found = pool.try_utf8(index)?;
            (found == name && is_defined(found, pool.major)).then_some(body)
        })
    }

    /// The body of the first attribute called `name`.
    ///
    /// A standard attribute means nothing in a file that is older than it, and is not found there.
    pub fn find(self, pool: &Pool<'a>, name: &str) -> Option<&'a [u8]> {
        self.find_all(pool, name).next()
    }

    /// The value of an attribute that consists of one pool index.
    pub(crate) fn index(self, pool: &Pool<'a>, name: &str) -> Option<u16> {
        Reader(self.find(pool, name)?).u16().ok()
    }

    /// The generic signature.
    pub fn signature(self, pool: &Pool<'a>) -> Option<Name<'a>> {
        pool.try_utf8(self.index(pool, "Signature")?)
    }

    /// The descriptor of each runtime-visible annotation, up to the first malformed one.
    pub fn annotation_types(self, pool: &Pool<'a>) -> impl Iterator<Item = Name<'a>> {
        let body = self.find(pool, "RuntimeVisibleAnnotations");
        let mut reader = Reader(body.unwrap_or_default());
        let count = reader.u16().unwrap_or(0);
        (0..count).map_while(move |_| {
            let descriptor = pool.try_utf8(reader.u16().ok()?)?;
            skip_elements(&mut reader)?;
            Some(descriptor)
        })
    }
}

/// Whether an attribute has its standard meaning, if any, in a file of this version.
pub(crate) fn is_defined(name: Name, major: u16) -> bool {
    major >= 61
        || major
            >= match name.0 {
                b"PermittedSubclasses" => 61,
                b"Record" => 60,
                b"NestHost" | b"NestMembers" => 55,
                b"BootstrapMethods" => 51,
                b"StackMapTable" => 50,
                b"Signature" | b"EnclosingMethod" | b"LocalVariableTypeTable" => 49,
                _ if is_annotations(name) => 49,
                _ => 0,
            }
}

pub(crate) fn is_annotations(name: Name) -> bool {
    matches!(
        name.0,
        b"AnnotationDefault"
            | b"RuntimeVisibleAnnotations"
            | b"RuntimeInvisibleAnnotations"
            | b"RuntimeVisibleParameterAnnotations"
            | b"RuntimeInvisibleParameterAnnotations"
            | b"RuntimeVisibleTypeAnnotations"
            | b"RuntimeInvisibleTypeAnnotations"
    )
}

/// Skips an annotation's elements. The file chooses how deep they nest, so this does not recurse.
fn skip_elements(reader: &mut Reader) -> Option<()> {
    let mut enclosing = Vec::new();
    let (mut left, mut named) = (reader.u16().ok()?, true);
    loop {
        if left == 0 {
            match enclosing.pop() {
                Some(outer) => (left, named) = outer,
                None => return Some(()),
            }
            continue;
        }
        left -= 1;
        if named {
            reader.u16().ok()?;
        }
        let tag = reader.u8().ok()?;
        let operands = match tag {
            b'[' => 0,
            b'e' => 4,
            _ if b"BCDFIJSZsc@".contains(&tag) => 2,
            _ => return None,
        };
        reader.take(operands).ok()?;
        if matches!(tag, b'@' | b'[') {
            enclosing.push((left, named));
            (left, named) = (reader.u16().ok()?, tag == b'@');
        }
    }
}
