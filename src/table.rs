//! Results as Arrow record batches. `docs/batches.md` gives the schema.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, Int64Builder, LargeStringBuilder, NullBufferBuilder};
use arrow_array::{Array, ArrayRef, BooleanArray, LargeListArray, RecordBatch, StructArray};
use arrow_buffer::OffsetBufferBuilder;
use arrow_schema::{Field, SchemaRef};

use crate::batch::Parsed;
use crate::document::{Attempt, Channel, PieceKind};
use crate::tape::{Spacing, Tape, Token};

/// The schema of every batch.
pub fn schema() -> SchemaRef {
    record_batch(&Parsed::default(), &[]).schema()
}

/// A row for each of `texts`, which `parsed` was made from.
pub fn record_batch(parsed: &Parsed, texts: &[Option<&str>]) -> RecordBatch {
    let (mut calls, mut attempts) = (Calls::default(), Attempts::default());
    let (mut call_lists, mut attempt_lists) = (Lists::default(), Lists::default());
    let mut json = Vec::new();
    for (row, text) in parsed.rows.iter().zip(texts) {
        let text = text.unwrap_or_default();
        let mut positions = CharPositions { text, bytes: 0, chars: 0 };
        for attempt in row.iter().flat_map(|(own, _)| &parsed.attempts[own.clone()]) {
            let call = Call::of(attempt, &parsed.tape, text, &mut json);
            if attempt.fault.is_none() {
                calls.push(&call);
            }
            attempts.push(attempt, &call, &mut positions);
        }
        call_lists.end_list(calls.name.len(), row.is_some());
        attempt_lists.end_list(attempts.status.len(), row.is_some());
    }
    let truncated =
        parsed.rows.iter().map(|row| row.as_ref().map(|(_, pieces)| pieces.is_truncated));
    RecordBatch::from(structure(vec![
        ("calls", call_lists.finish(structure(calls.finish()))),
        ("attempts", attempt_lists.finish(structure(attempts.finish()))),
        ("content", channel_column(Channel::Content, parsed, texts)),
        ("reasoning", channel_column(Channel::Reasoning, parsed, texts)),
        ("truncated", Arc::new(truncated.collect::<BooleanArray>())),
    ]))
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

fn channel_column(channel: Channel, parsed: &Parsed, texts: &[Option<&str>]) -> ArrayRef {
    let pieces = parsed.rows.iter().flatten().flat_map(|(_, pieces)| &pieces.list);
    let own = pieces.filter(|piece| piece.kind == PieceKind::Text(channel));
    let mut column = LargeStringBuilder::with_capacity(
        texts.len(),
        own.map(|piece| piece.end - piece.start).sum(),
    );
    for row in parsed.rows.iter().zip(texts) {
        let (Some((_, pieces)), Some(text)) = row else {
            column.append_null();
            continue;
        };
        pieces.ranges(channel, text.as_bytes(), |range| {
            column.write_str(&text[range]).expect("a builder takes every write");
        });
        column.append_value("");
    }
    Arc::new(column.finish())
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
