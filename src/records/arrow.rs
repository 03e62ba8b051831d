//! Reads a table's rows as records, straight from its columns.

use arrow_buffer::bit_util::get_bit;
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field};

use super::Records;
use crate::message::ARGUMENT_KEYS;
use crate::tape::Token;
use crate::text::Text;

impl Records {
    /// Reads a struct array whose first row has the number `line`. Its numbers and offsets must be
    /// 64 bits wide, and it may have no type that JSON lacks, except bytes. The texts of a field
    /// with the key `json` in its metadata are read as JSON.
    pub fn from_arrow(table: &ArrayData, line: usize) -> Self {
        let mut records = Self::new();
        for row in 0..table.len() {
            let record = records.tape.next_index();
            match push(table, row, Place::Other, &mut records) {
                Ok(()) => records.push(line + row, record),
                Err(problem) => records.problems.push((line + row, problem)),
            }
        }
        records
    }
}

/// What a value could be, by where it stands in its record.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Other,
    /// An item of a list, or the `function` in one.
    Call,
    /// A struct has the keys of every row, so here a null is a key that was not given.
    InArguments,
    /// Text that is the JSON of a value.
    Json,
}

impl Place {
    /// The place of the values of `field`, which is this one unless they are JSON text.
    fn of(self, field: &Field) -> Self {
        if field.metadata().contains_key("json") { Self::Json } else { self }
    }

    /// The place under `key` of a struct, which is a call only if it `has_name`.
    fn under(self, key: &str, has_name: bool) -> Self {
        match (self, key) {
            (Self::InArguments, _) | (_, "arguments") => Self::InArguments,
            (Self::Call, _) if has_name && ARGUMENT_KEYS.contains(&key) => Self::InArguments,
            (Self::Call, "function") => Self::Call,
            _ => Self::Other,
        }
    }
}

fn push(array: &ArrayData, row: usize, place: Place, records: &mut Records) -> Result<(), String> {
    let tape = &mut records.tape;
    let offset = |offset: i64| usize::try_from(offset).expect("an offset is not negative");
    let range = || offset(array.buffer(0)[row])..offset(array.buffer(0)[row + 1]);
    match array.data_type() {
        _ if is_null(array, row) => tape.push(Token::Null),
        DataType::Boolean => {
            tape.push(Token::Bool(get_bit(&array.buffers()[0], array.offset() + row)))
        }
        DataType::Int64 => tape.push(Token::Int(array.buffer(0)[row])),
        DataType::UInt64 => match array.buffer::<u64>(0)[row] {
            number if let Ok(small) = number.try_into() => tape.push(Token::Int(small)),
            number => tape.push_big_int(&number.to_string()),
        },
        DataType::Float64 => tape.push(Token::Float(array.buffer(0)[row])),
        kind @ (DataType::LargeUtf8 | DataType::LargeBinary) => {
            let bytes = &array.buffers()[1][range()];
            match simdutf8::basic::from_utf8(bytes) {
                Ok(_) if place == Place::Json => records
                    .append_json(bytes)
                    .map_err(|problem| format!("not valid JSON: {problem}"))?,
                Ok(text) => tape.push_text(text.into()),
                Err(_) if *kind == DataType::LargeUtf8 => {
                    return Err("the text is not UTF-8".into());
                }
                Err(_) => tape.push_text(Text::Utf8(bytes.escape_ascii().to_string().as_bytes())),
            }
        }
        DataType::LargeList(field) => {
            let (list, place) =
                (tape.open(), if place == Place::Other { Place::Call } else { place });
            range().try_for_each(|item| {
                push(&array.child_data()[0], item, place.of(field), records)
            })?;
            records.tape.close_list(list, range().len());
            list
        }
        DataType::Map(..) => {
            let (map, entries) = (tape.open(), &array.child_data()[0]);
            let [start, end] = [row, row + 1].map(|at| offset(array.buffer::<i32>(0)[at].into()));
            let DataType::Struct(halves) = entries.data_type() else {
                unreachable!("a map has pairs")
            };
            for entry in start..end {
                for (field, half) in halves.iter().zip(entries.child_data()) {
                    push(half, entries.offset() + entry, place.of(field), records)?;
                }
            }
            records.tape.close_map(map, end - start);
            map
        }
        DataType::Struct(fields) => {
            let (map, row, mut members) = (tape.open(), array.offset() + row, 0);
            let has_name = fields.iter().any(|field| field.name() == "name");
            for (field, child) in fields.iter().zip(array.child_data()) {
                if !(place == Place::InArguments && is_null(child, row)) {
                    records.tape.push_text(field.name().as_str().into());
                    push(child, row, place.under(field.name(), has_name).of(field), records)?;
                    members += 1;
                }
            }
            records.tape.close_map(map, members);
            map
        }
        _ => return Err("a column has a type that cannot be read".into()),
    };
    Ok(())
}

fn is_null(array: &ArrayData, row: usize) -> bool {
    matches!(array.data_type(), DataType::Null) || array.is_null(row)
}
