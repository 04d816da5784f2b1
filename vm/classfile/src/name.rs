//! Modified UTF-8 (JVMS 4.4.7).
//!
//! A Java string may hold half a surrogate pair, which no `str` can. The crates for this encoding
//! convert to and from `str`, so they serve for display, and UTF-16 is converted here.

use std::borrow::Cow;
use std::{fmt, iter, ops::Deref};

pub(crate) const OBJECT: &str = "java/lang/Object";
pub(crate) const CONSTRUCTOR: &str = "<init>";
pub(crate) const INITIALIZER: &str = "<clinit>";

/// Modified UTF-8, as class files and JNI have it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name<'a>(pub &'a [u8]);

impl<'a> Name<'a> {
    /// The UTF-16 code units. A byte that starts no valid sequence stands for itself.
    pub fn utf16(self) -> impl Iterator<Item = u16> + Clone {
        let mut rest = self.0;
        iter::from_fn(move || {
            let byte = *rest.first()?;
            let (unit, width) = first_unit(rest).unwrap_or((byte.into(), 1));
            rest = &rest[width..];
            Some(unit)
        })
    }

    /// The text, with U+FFFD for whatever is not Unicode.
    pub fn text(self) -> Cow<'a, str> {
        simd_cesu8::mutf8::decode_lossy(self.0)
    }

    /// The text with a dot for each slash, as Java source names a class.
    pub fn dotted(self) -> String {
        self.text().replace('/', ".")
    }

    /// What comes before the last slash, or nothing.
    pub fn package(self) -> Name<'a> {
        let end = self.0.iter().rposition(|&byte| byte == b'/');
        Name(&self.0[..end.unwrap_or(0)])
    }

    /// Whether this names an array class, or describes an array.
    pub fn is_array(self) -> bool {
        self.0.first() == Some(&b'[')
    }

    pub(crate) fn is_well_formed(self, allow_overlong: bool) -> bool {
        let mut rest = self.0;
        if rest.is_ascii() {
            return !rest.contains(&0);
        }
        while !rest.is_empty() {
            match first_unit(rest) {
                Some((unit, width)) if allow_overlong || width == encoded_width(unit) => {
                    rest = &rest[width..];
                }
                _ => return false,
            }
        }
        true
    }
}

/// The code unit that `bytes` starts with, and how many bytes it takes.
#[inline]
fn first_unit(bytes: &[u8]) -> Option<(u16, usize)> {
    let low = |byte: u8| u16::from(byte & 0x3f);
    match *bytes {
        [only @ 0x01..=0x7f, ..] => Some((only.into(), 1)),
        [lead @ 0xc0..=0xdf, last @ 0x80..=0xbf, ..] => Some((low(lead) << 6 | low(last), 2)),
        [
            lead @ 0xe0..=0xef,
            middle @ 0x80..=0xbf,
            last @ 0x80..=0xbf,
            ..,
        ] => Some((low(lead & 0x0f) << 12 | low(middle) << 6 | low(last), 3)),
        _ => None,
    }
}

fn encoded_width(unit: u16) -> usize {
    match unit {
        0x01..=0x7f => 1,
        0 | 0x80..=0x7ff => 2,
        _ => 3,
    }
}

/// Encodes UTF-16 code units, paired or not. The result holds no zero byte.
pub fn encode_modified_utf8(units: impl IntoIterator<Item = u16>) -> Vec<u8> {
    let units = units.into_iter();
    let mut bytes = Vec::with_capacity(units.size_hint().0);
    let tail = |bits: u16| 0x80 | (bits & 0x3f) as u8;
    for unit in units {
        match encoded_width(unit) {
            1 => bytes.push(unit as u8),
            2 => bytes.extend([0xc0 | (unit >> 6) as u8, tail(unit)]),
            _ => bytes.extend([0xe0 | (unit >> 12) as u8, tail(unit >> 6), tail(unit)]),
        }
    }
    bytes
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.text(), formatter)
    }
}

impl fmt::Debug for Name<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.text(), formatter)
    }
}

impl PartialEq<str> for Name<'_> {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        self.0 == other.as_bytes()
    }
}

impl PartialEq<&str> for Name<'_> {
    #[inline]
    fn eq(&self, other: &&str) -> bool {
        self.0 == other.as_bytes()
    }
}

/// Takes the same bytes, which is right unless the text holds U+0000 or a character past U+FFFF.
impl<'a> From<&'a str> for Name<'a> {
    #[inline]
    fn from(text: &'a str) -> Self {
        Name(text.as_bytes())
    }
}

impl Deref for Name<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.0
    }
}
