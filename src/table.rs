//! Results as Arrow record batches. `docs/batches.md` gives the schema.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::builder::{
    ArrayBuilder, BooleanBuilder, Int64Builder, LargeStringBuilder, NullBufferBuilder,
};
use arrow_array::{Array, ArrayRef, LargeListArray, RecordBatch, StructArray};
use arrow_buffer::OffsetBufferBuilder;
use arrow_schema::Field;

use crate::document::{Attempt, Channel, Document};
use crate::tape::{Spacing, Tape, Token};

/// One record batch in the making.
#[derive(Default)]
pub struct Table {
    calls: Calls,
    call_lists: Lists,
    attempts: Attempts,
    attempt_lists: Lists,
    content: LargeStringBuilder,
    reasoning: LargeStringBuilder,
    truncated: BooleanBuilder,
    /// Room to write arguments in.
    json: Vec<u8>,
}

impl Table {
    /// A table for this many rows and bytes of text. `reserved` is told the addresses of the two
    /// large buffers, which are as long as the text so that they never have to be moved.
    pub fn new(rows: usize, bytes: usize, reserved: impl Fn(Range<usize>)) -> Self {
        let column = || {
            let column = LargeStringBuilder::with_capacity(rows, bytes);
            let start = column.values_slice().as_ptr().addr();
            reserved(start..start + bytes);
            column
        };
        Self { content: column(), reasoning: column(), ..Self::default() }
    }

    /// Adds the row of a `document` that was read from `text`.
    pub fn push(&mut self, Document { tape, attempts, pieces }: &Document, text: &str) {
        let mut positions = CharPositions { text, bytes: 0, chars: 0 };
        for attempt in attempts {
            let call = Call::of(attempt, tape, text, &mut self.json);
            if attempt.fault.is_none() {
                self.calls.push(&call);
            }
            self.attempts.push(attempt, &call, &mut positions);
        }
        self.end_lists(true);
        for (channel, column) in
            [(Channel::Content, &mut self.content), (Channel::Reasoning, &mut self.reasoning)]
        {
            pieces.ranges(channel, text.as_bytes(), |range| {
                column.write_str(&text[range]).expect("a builder takes every write");
            });
            column.append_value("");
        }
        self.truncated.append_value(pieces.is_truncated);
    }

    /// Adds a row of nulls.
    pub fn skip(&mut self) {
        self.end_lists(false);
        self.content.append_null();
        self.reasoning.append_null();
        self.truncated.append_null();
    }

    fn end_lists(&mut self, is_valid: bool) {
        self.call_lists.end_list(self.calls.name.len(), is_valid);
        self.attempt_lists.end_list(self.attempts.status.len(), is_valid);
    }

    /// The batch.
    pub fn finish(mut self) -> RecordBatch {
        let fitted = |mut builder: LargeStringBuilder| {
            let mut column = builder.finish();
            column.shrink_to_fit();
            Arc::new(column)
        };
        RecordBatch::from(structure(vec![
            ("calls", self.call_lists.finish(structure(self.calls.finish()))),
            ("attempts", self.attempt_lists.finish(structure(self.attempts.finish()))),
            ("content", fitted(self.content)),
            ("reasoning", fitted(self.reasoning)),
            ("truncated", Arc::new(self.truncated.finish())),
        ]))
    }
}

/// What calls and attempts have in common, as text.
struct Call<'a> {
    name: Cow<'a, str>,
    arguments: &'a str,
    id: Option<Cow<'a, str>>,
}

impl<'a> Call<'a> {
    fn of(attempt: &Attempt, tape: &'a Tape, source: &'a str, json: &'a mut Vec<u8>) -> Self {
        let text = |index: Option<usize>| match tape.tokens()[index?] {
            Token::Source(start, end) => Some(source[start..end].into()),
            _ => Some(
                String::from_utf8_lossy(&tape.value(index?, source.into()).text()?.to_utf8())
                    .into_owned()
                    .into(),
            ),
        };
        json.clear();
        match attempt.arguments {
            Some(index) => tape.value(index, source.into()).write_json(Spacing::Compact, json),
            None => json.extend(b"{}"),
        }
        let arguments = simdutf8::basic::from_utf8(json).expect("JSON is written as UTF-8");
        Self { name: text(attempt.name).unwrap_or_default(), arguments, id: text(attempt.id) }
    }
}

fn structure(columns: Vec<(&str, ArrayRef)>) -> StructArray {
    let fields = columns.into_iter().map(|(name, column)| {
        (Arc::new(Field::new(name, column.data_type().clone(), true)), column)
    });
    fields.collect::<Vec<_>>().into()
}

/// Turns byte offsets, which mostly increase, into Python's string indices.
struct CharPositions<'t> {
    text: &'t str,
    bytes: usize,
    chars: usize,
}

impl CharPositions<'_> {
    fn of(&mut self, offset: usize) -> usize {
        let offset = self.text.ceil_char_boundary(offset);
        let between = &self.text[self.bytes.min(offset)..self.bytes.max(offset)];
        let count = if between.is_ascii() { between.len() } else { between.chars().count() };
        self.chars = if offset < self.bytes { self.chars - count } else { self.chars + count };
        self.bytes = offset;
        self.chars
    }
}

/// The offsets and nulls of a list column.
struct Lists {
    offsets: OffsetBufferBuilder<i64>,
    nulls: NullBufferBuilder,
    end: usize,
}

impl Default for Lists {
    fn default() -> Self {
        Self { offsets: OffsetBufferBuilder::new(0), nulls: NullBufferBuilder::new(0), end: 0 }
    }
}

impl Lists {
    fn end_list(&mut self, end: usize, is_valid: bool) {
        self.offsets.push_length(end - self.end);
        self.nulls.append(is_valid);
        self.end = end;
    }

    fn finish(mut self, items: impl Array + 'static) -> ArrayRef {
        let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
        Arc::new(LargeListArray::new(
            field,
            self.offsets.finish(),
            Arc::new(items),
            self.nulls.finish(),
        ))
    }
}

#[derive(Default)]
struct Calls {
    name: LargeStringBuilder,
    arguments: LargeStringBuilder,
    id: LargeStringBuilder,
}

impl Calls {
    fn push(&mut self, call: &Call) {
        self.name.append_value(&call.name);
        self.arguments.append_value(call.arguments);
        self.id.append_option(call.id.as_ref());
    }

    fn finish(mut self) -> Vec<(&'static str, ArrayRef)> {
        vec![
            ("name", Arc::new(self.name.finish())),
            ("arguments", Arc::new(self.arguments.finish())),
            ("id", Arc::new(self.id.finish())),
        ]
    }
}

#[derive(Default)]
struct Attempts {
    call: Calls,
    status: LargeStringBuilder,
    error: LargeStringBuilder,
    repairs: LargeStringBuilder,
    repair_lists: Lists,
    start: Int64Builder,
    end: Int64Builder,
}

impl Attempts {
    fn push(&mut self, attempt: &Attempt, call: &Call, positions: &mut CharPositions) {
        self.call.push(call);
        self.status.append_value(attempt.status().name());
        self.repairs.extend(attempt.repairs.names().map(Some));
        self.repair_lists.end_list(self.repairs.len(), true);
        self.start.append_option(positions.of(attempt.span.start).try_into().ok());
        self.error.append_option(attempt.fault.as_ref().map(|fault| {
            fault.cause.clone().at(positions.of(fault.at)).message(call.name.as_bytes())
        }));
        self.end.append_option(positions.of(attempt.span.end).try_into().ok());
    }

    fn finish(mut self) -> Vec<(&'static str, ArrayRef)> {
        let mut columns = self.call.finish();
        columns.extend::<[(_, ArrayRef); 5]>([
            ("status", Arc::new(self.status.finish())),
            ("error", Arc::new(self.error.finish())),
            ("repairs", self.repair_lists.finish(self.repairs.finish())),
            ("start", Arc::new(self.start.finish())),
            ("end", Arc::new(self.end.finish())),
        ]);
        columns
    }
}
