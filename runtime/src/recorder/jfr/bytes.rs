//! The format's numbers, strings and records.

const UTF_8: u8 = 3;
const UTF_16: u8 = 4;

#[derive(Default)]
pub(super) struct Bytes(pub(super) Vec<u8>);

impl Bytes {
    pub(super) const LONGEST_NUMBER: usize = 9;

    /// Any integer or boolean. It is LEB128, except that a ninth byte has eight bits and is the last.
    pub(super) fn number(&mut self, mut value: u64) -> &mut Self {
        for _ in 0..8 {
            if value < 0x80 {
                break;
            }
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }

    pub(super) fn numbers(&mut self, values: impl IntoIterator<Item = u64>) -> &mut Self {
        values.into_iter().fold(self, Self::number)
    }

    pub(super) fn text(&mut self, text: &str) -> &mut Self {
        self.0.push(UTF_8);
        self.number(text.len() as u64).raw(text.as_bytes())
    }

    pub(super) fn utf16(&mut self, text: &[u16]) -> &mut Self {
        self.0.push(UTF_16);
        let units = text.iter().map(|&unit| unit.into());
        self.number(text.len() as u64).numbers(units)
    }

    pub(super) fn null(&mut self) -> &mut Self {
        self.number(0)
    }

    pub(super) fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    /// Adds `body` after a size that counts its own bytes too.
    pub(super) fn record(&mut self, body: &Self) {
        let size = |width: u32| body.0.len() as u64 + u64::from(width);
        let width = (1..9).find(|&width| size(width) < 1 << (7 * width));
        self.number(size(width.unwrap_or(9))).raw(&body.0);
    }
}
