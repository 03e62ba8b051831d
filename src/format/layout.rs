//! A format's markers, arranged for the scanner.

use std::sync::OnceLock;

use super::{AUTO, FORMATS, Format, Frame, Grammar, HERMES, Reasoning};
use crate::text::{BLOCK, Cursor, Unit, block};

/// Markers start with one of these. A frame with any other opener can only start the reply.
const MARKER_STARTS: [u8; 2] = [b'<', b'['];

/// What a marker means.
#[derive(Clone, Copy, Debug)]
pub enum Role {
    /// Opens a call in these [`Layout::calls`], or in later ones with the same opener.
    Opener(usize),
    /// Closes a call.
    Closer,
    /// Opens a run of calls.
    SectionOpener,
    /// Closes one.
    SectionCloser,
    /// Opens reasoning.
    ReasoningOpener(&'static Reasoning),
    /// Closes reasoning.
    ReasoningCloser(&'static Reasoning),
    /// Ends or starts a turn.
    Turn,
}

/// A piece of markup.
#[derive(Debug)]
pub struct Marker {
    /// How it is spelled.
    pub text: Box<str>,
    /// What it means.
    pub role: Role,
    /// The one format that has it, unless there are several.
    pub owner: Option<&'static Format>,
}

/// A frame, with the markers that it has in this layout.
#[derive(Debug)]
pub struct CallTags {
    /// The opening marker.
    pub open: Box<str>,
    /// The closing marker, or empty.
    pub close: Box<str>,
    /// The rest of the frame.
    pub frame: &'static Frame,
    /// The format that it belongs to.
    pub format: &'static Format,
    /// The next of [`Layout::calls`] that has the same opener.
    pub rival: Option<usize>,
    /// Whether the opener is a part of the grammar's own syntax.
    pub grammar_reads_opener: bool,
    opener_chars: usize,
}

impl CallTags {
    fn new(open: &str, close: &str, frame: &'static Frame, format: &'static Format) -> Self {
        let grammar_reads_opener = match frame.grammar {
            Grammar::Tagged(tagged) => tagged.call.open == open,
            grammar => matches!(grammar, Grammar::Harmony),
        };
        Self {
            open: open.into(),
            close: close.into(),
            frame,
            format,
            rival: None,
            grammar_reads_opener,
            opener_chars: open.chars().count(),
        }
    }

    /// The length of the opener, in code units.
    #[inline(always)]
    pub fn opener_length<U: Unit>(&self) -> usize {
        if U::IS_UTF8 { self.open.len() } else { self.opener_chars }
    }
}

/// Everything that the scanner looks for.
#[derive(Debug)]
pub struct Layout {
    /// The format that it was made from.
    pub format: &'static Format,
    /// Every way to write a call.
    pub calls: Vec<CallTags>,
    /// Those of `calls` that are tried at the start of the reply.
    pub unmarked: Vec<usize>,
    /// Grouped by second byte, and longest first within a group.
    markers: Vec<Marker>,
    /// For each second byte, the index of its first marker.
    groups: [u32; 129],
    starts: [u8; 2],
    /// The characters that come after the `<` or `</` of any marker or tag.
    initials: Vec<char>,
}

impl Layout {
    /// The layout of a format, made once.
    pub fn of(format: &'static Format) -> &'static Self {
        static LAYOUTS: [OnceLock<Layout>; FORMATS.len() + 1] = [const { OnceLock::new() }; _];
        let index = FORMATS.into_iter().chain([&AUTO]).position(|row| std::ptr::eq(row, format));
        LAYOUTS[index.expect("every format is in the table")].get_or_init(|| {
            let calls = format.members().flat_map(|format| {
                format
                    .frames
                    .iter()
                    .map(move |frame| CallTags::new(frame.open, frame.close, frame, format))
            });
            Self::new(format, calls.collect())
        })
    }

    /// The Hermes layout with other names for its tag.
    pub fn with_tags(tags: impl IntoIterator<Item = impl std::fmt::Display>) -> Self {
        let calls = tags.into_iter().map(|tag| {
            CallTags::new(&format!("<{tag}>"), &format!("</{tag}>"), &HERMES.frames[0], &HERMES)
        });
        Self::new(&HERMES, calls.collect())
    }

    /// The names that [`Self::with_tags`] was given.
    pub fn tag_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.calls.iter().map(|call| &call.open[1..call.open.len() - 1])
    }

    fn new(format: &'static Format, mut calls: Vec<CallTags>) -> Self {
        for index in 0..calls.len() {
            calls[index].rival =
                (index + 1..calls.len()).find(|&later| calls[later].open == calls[index].open);
        }
        let is_marker =
            |text: &str| text.bytes().next().is_some_and(|byte| MARKER_STARTS.contains(&byte));
        let mut markers: Vec<Marker> = Vec::new();
        let mut add = |text: &str, role: Role, format: &'static Format| match markers
            .iter_mut()
            .find(|known| *known.text == *text)
        {
            Some(known) => known.owner = known.owner.filter(|owner| owner.name == format.name),
            None if is_marker(text) => {
                markers.push(Marker { text: text.into(), role, owner: Some(format) });
            }
            None => {}
        };
        for member in format.members() {
            for block in member.reasoning {
                add(block.open, Role::ReasoningOpener(block), member);
                for close in block.close {
                    add(close, Role::ReasoningCloser(block), member);
                }
            }
        }
        for (index, call) in calls.iter().enumerate() {
            add(&call.open, Role::Opener(index), call.format);
            add(&call.close, Role::Closer, call.format);
            if let Grammar::Tagged(tagged) = call.frame.grammar {
                add(tagged.call.close, Role::Closer, call.format);
            }
        }
        for member in format.members() {
            for (open, close) in member.sections {
                add(open, Role::SectionOpener, member);
                add(close, Role::SectionCloser, member);
            }
            for token in member.turn_tokens {
                add(token, Role::Turn, member);
            }
        }

        let group = |marker: &Marker| Self::group(marker.text.as_bytes()[1]);
        markers.sort_by_key(|marker| (group(marker), std::cmp::Reverse(marker.text.len())));
        let has_brackets = markers.iter().any(|marker| marker.text.starts_with('['));
        let key_tags = calls.iter().filter_map(|call| match call.frame.grammar {
            Grammar::Tagged(tagged) => Some([tagged.key.open, tagged.key.close]),
            _ => None,
        });
        let texts = markers.iter().map(|marker| &*marker.text).chain(key_tags.flatten());
        let mut initials: Vec<char> = texts
            .filter_map(|text| text[1..].strip_prefix('/').unwrap_or(&text[1..]).chars().next())
            .collect();
        initials.sort_unstable();
        initials.dedup();
        Self {
            initials,
            format,
            unmarked: (0..calls.len()).filter(|&index| !is_marker(&calls[index].open)).collect(),
            calls,
            groups: std::array::from_fn(|second| {
                let before = markers.partition_point(|marker| group(marker) < second);
                before.try_into().expect("markers are few")
            }),
            markers,
            starts: if has_brackets { MARKER_STARTS } else { [b'<'; 2] },
        }
    }

    /// All that is not ASCII shares the last group.
    #[inline(always)]
    fn group(second_byte: u8) -> usize {
        second_byte.min(127).into()
    }

    /// Whether a marker can start with `byte`.
    #[inline(always)]
    pub fn may_start_marker(&self, byte: u8) -> bool {
        self.starts.contains(&byte)
    }

    /// Steps over the marker at the cursor, if there is one.
    #[inline(always)]
    pub fn eat_marker<U: Unit>(&self, cursor: &mut Cursor<U>) -> Option<&Marker> {
        cursor.peek().filter(|&byte| self.may_start_marker(byte))?;
        let group = Self::group(cursor.peek_at(1)?);
        let candidates =
            &self.markers[self.groups[group] as usize..self.groups[group + 1] as usize];
        #[expect(clippy::manual_find, reason = "`find` is not inlined, which is measurably slower")]
        for marker in candidates {
            if cursor.eat(&marker.text) {
                return Some(marker);
            }
        }
        None
    }

    /// The role of the marker at the cursor, if there is one.
    #[inline(never)]
    pub fn sees_marker<U: Unit>(&self, cursor: &mut Cursor<U>) -> Option<Role> {
        cursor.look(|ahead| self.eat_marker(ahead)).map(|marker| marker.role)
    }

    /// Moves to the next place where a marker could start, or else to the end.
    #[inline(always)]
    pub fn seek_candidate<U: Unit>(&self, cursor: &mut Cursor<U>) -> bool {
        // Markers often follow each other, with a newline or two between them.
        for _ in 0..3 {
            match cursor.peek() {
                Some(b'\n') => cursor.at += 1,
                Some(b'<') => return true,
                Some(_) => break,
                None => return false,
            }
        }
        cursor.seek(self.starts)
    }

    /// Steps over a candidate that is no marker, and over more such if they come thickly, as in
    /// HTML and code, where stopping at each would take several times as long.
    #[inline(never)]
    pub fn pass_candidate<U: Unit>(&self, cursor: &mut Cursor<U>) {
        // The last two units of a block are only looked ahead to.
        const STEP: usize = BLOCK - 2;
        cursor.at += 1;
        while let Some(bytes) = cursor.units[cursor.at..].first_chunk().map(block::narrow) {
            let find = |byte| block::matches(&bytes, byte);
            let starts = (find(self.starts[0]) | find(self.starts[1])) & ((1 << STEP) - 1);
            if starts == 0 {
                return;
            }
            let initials = self.initials.iter().filter_map(|&initial| U::lead(initial));
            let initials = initials.fold(0, |all, initial| all | find(initial.byte()));
            let candidates = starts & (initials >> 1 | find(b'/') >> 1 & initials >> 2);
            if candidates != 0 {
                cursor.at += candidates.trailing_zeros() as usize;
                return;
            }
            cursor.at += STEP;
        }
    }

    /// Steps over the next marker, and gives its start. Otherwise moves to the end.
    #[inline(never)]
    pub fn next_marker<U: Unit>(&self, cursor: &mut Cursor<U>) -> Option<(usize, &Marker)> {
        while self.seek_candidate(cursor) {
            let start = cursor.at;
            if let Some(marker) = self.eat_marker(cursor) {
                return Some((start, marker));
            }
            self.pass_candidate(cursor);
        }
        None
    }
}
