//! A marker: a fixed piece of text, spelled once in every width so that it compares as bytes.

use bytemuck::cast_slice;

use super::{Unit, Widths, chars};

/// See the module. The empty marker stands for none.
#[derive(Clone, Debug, Default)]
pub struct Marker {
    text: Box<str>,
    /// Empty in the widths that cannot hold it.
    spellings: Widths,
}

impl Marker {
    /// The marker with this text.
    pub fn new(text: &str) -> Self {
        fn spell<U: Unit>(text: &str) -> Vec<U> {
            chars(text.as_bytes()).map(U::of).collect::<Option<_>>().unwrap_or_default()
        }
        let spellings =
            Widths { utf8: text.into(), latin1: spell(text), ucs2: spell(text), ucs4: spell(text) };
        Self { text: text.into(), spellings }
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

    /// How many units it takes in a text that has it.
    #[inline]
    pub fn length<U: Unit>(&self) -> usize {
        U::select(&self.spellings).len()
    }

    /// Its first character, if no name has that. It is to this marker what `<` is to a tag.
    pub fn sign(&self) -> Option<char> {
        self.text.chars().next().filter(|&first| !first.is_alphanumeric() && !"_.- ".contains(first))
    }

    /// Whether `units` hold its sign, and so perhaps a piece of it.
    pub fn has_sign_in<U: Unit>(&self, units: &[U]) -> bool {
        let holds = |sign: char| (0..units.len()).any(|at| U::first_char(&units[at..]).is_some_and(|(code, _)| code == u32::from(sign)));
        self.sign().is_some_and(holds)
    }

    /// The numbers of its units: bytes in UTF-8, and otherwise characters.
    pub(super) fn codes(&self, is_utf8: bool) -> impl Iterator<Item = u32> {
        let bytes = self.spellings.utf8.iter().map(|&byte| byte.into());
        let (bytes, chars) = (is_utf8.then_some(bytes), (!is_utf8).then_some(&self.spellings.ucs4));
        bytes.into_iter().flatten().chain(chars.into_iter().flatten().copied())
    }

    /// Whether `units` start with it, unless they are too few or too narrow to tell at once.
    #[inline]
    pub(super) fn starts<U: Unit>(&self, units: &[U]) -> Option<bool> {
        let wanted: &[u8] = cast_slice(U::select(&self.spellings));
        let found = cast_slice::<U, u8>(units).get(..wanted.len())?;
        // Two words that overlap cover most markers, and tell nearly all others apart.
        let word = |bytes: &[u8], at: usize| bytes[at..].first_chunk::<8>().copied();
        match wanted.len() {
            0 => None,
            1..8 => Some(found == wanted),
            length => Some(
                word(found, 0) == word(wanted, 0)
                    && word(found, length - 8) == word(wanted, length - 8)
                    && (length <= 16 || found == wanted),
            ),
        }
    }
}

impl PartialEq for Marker {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}
