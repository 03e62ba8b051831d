//! A marker: a fixed piece of text, spelled once in every width so that it compares as bytes.

use bytemuck::cast_slice;
use wide::u8x16;

use super::search::Pair;
use super::{Unit, Widths, chars};

/// The bit after those of a vector's lanes.
const GOES_ON: u32 = 1 << 16;

/// See the module. The empty marker stands for none.
#[derive(Clone, Debug, Default)]
pub struct Marker {
    text: Box<str>,
    /// Empty in the widths that cannot hold it.
    spellings: Widths,
    /// The ASCII characters that it starts with, up to 16, in a vector; and a bit for each of
    /// those, with [`GOES_ON`] unless they are all of it.
    vector: u8x16,
    lanes: u32,
    /// What to search for, if it is ASCII.
    pair: Option<Pair>,
}

impl Marker {
    /// The marker with this text.
    pub fn new(text: &str) -> Self {
        fn spell<U: Unit>(text: &str) -> Vec<U> {
            chars(text.as_bytes()).map(U::of).collect::<Option<_>>().unwrap_or_default()
        }
        let spellings =
            Widths { utf8: text.into(), latin1: spell(text), ucs2: spell(text), ucs4: spell(text) };
        let mut vector = [0; 16];
        let count = text.bytes().take(vector.len()).take_while(u8::is_ascii).count();
        vector[..count].copy_from_slice(&text.as_bytes()[..count]);
        let lanes = ((1 << count) - 1) | if count < text.len() { GOES_ON } else { 0 };
        // Many tags start and end alike, so the last unit but one tells the most.
        let code = |at: usize| u32::from(text.as_bytes()[at]);
        let mut distances = (2..text.len().saturating_sub(1)).rev().filter(|_| text.is_ascii());
        let pair = distances.find_map(|distance| Pair::new(code(0), &[code(distance)], distance));
        Self { text: text.into(), spellings, vector: vector.into(), lanes, pair }
    }

    /// Its text.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether it stands for no marker.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub(super) fn pair(&self) -> Option<&Pair> {
        self.pair.as_ref()
    }

    /// Its units, or none if this width cannot hold it.
    #[inline]
    pub(super) fn spelling<U: Unit>(&self) -> &[U] {
        U::select(&self.spellings)
    }

    /// How many units it takes in a text that has it.
    #[inline]
    pub fn length<U: Unit>(&self) -> usize {
        self.spelling::<U>().len()
    }

    /// Its first character, if no name has that. It is to this marker what `<` is to a tag.
    pub fn sign(&self) -> Option<char> {
        self.text
            .chars()
            .next()
            .filter(|&first| !first.is_alphanumeric() && !"_.- ".contains(first))
    }

    /// Whether `units` hold its sign, and so perhaps a piece of it.
    pub fn has_sign_in<U: Unit>(&self, units: &[U]) -> bool {
        let holds = |sign: char| {
            (0..units.len()).any(|at| {
                U::first_char(&units[at..]).is_some_and(|(code, _)| code == u32::from(sign))
            })
        };
        self.sign().is_some_and(holds)
    }

    /// The numbers of its units: bytes in UTF-8, and otherwise characters.
    pub(super) fn codes(&self, is_utf8: bool) -> impl Iterator<Item = u32> {
        let bytes = self.spellings.utf8.iter().map(|&byte| byte.into());
        let (bytes, chars) = (is_utf8.then_some(bytes), (!is_utf8).then_some(&self.spellings.ucs4));
        bytes.into_iter().flatten().chain(chars.into_iter().flatten().copied())
    }

    /// Whether `units` have it at offset `at`, unless they end too soon to tell.
    #[inline(always)]
    pub fn is_at<U: Unit>(&self, units: &[U], at: usize) -> Option<bool> {
        if let Some(next) = units.get(at..at + 16).and_then(<[U]>::first_chunk) {
            match self.lanes & !U::vector(next).simd_eq(self.vector).to_bitmask() {
                0 => return Some(true),
                GOES_ON => {}
                _ => return Some(false),
            }
        }
        std::hint::cold_path();
        self.starts(units.get(at..)?)
    }

    #[inline(never)]
    fn starts<U: Unit>(&self, units: &[U]) -> Option<bool> {
        let (wanted, bytes): (&[u8], &[u8]) = (cast_slice(self.spelling::<U>()), cast_slice(units));
        // Two words that overlap cover most markers, and tell nearly all others apart.
        let ends = |bytes: &[u8]| Some((*bytes.first_chunk::<8>()?, *bytes.last_chunk::<8>()?));
        match bytes.get(..wanted.len()) {
            Some(found) if let Some(wanted_ends) = ends(wanted) => {
                Some(ends(found) == Some(wanted_ends) && (wanted.len() <= 16 || found == wanted))
            }
            Some(found) if !wanted.is_empty() => Some(found == wanted),
            None => (!wanted.starts_with(bytes)).then_some(false),
            Some(_) if self.is_empty() => Some(true),
            // This width cannot hold it, but the text may end in its start, and go on in another.
            Some(_) => {
                let is_start =
                    units.iter().zip(&self.spellings.ucs4).all(|(unit, &code)| unit.code() == code);
                (!is_start).then_some(false)
            }
        }
    }
}

impl PartialEq for Marker {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}
