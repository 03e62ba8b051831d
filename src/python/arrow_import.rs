//! Takes a column of strings in by the Arrow `PyCapsule` interface.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_int};
use std::sync::Arc;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{ArrayRef, LargeStringArray, NullArray, StringArray, StringViewArray};
use arrow_data::ArrayData;
use arrow_schema::DataType;
use arrow_schema::extension::EXTENSION_TYPE_NAME_KEY;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::wrong_type;

/// The name of a capsule that holds an `ArrowArrayStream`.
pub const STREAM: &CStr = c"arrow_array_stream";

/// A column of strings.
pub struct Strings {
    /// Each is of one of the three string types or of the null type. Their bytes may be anything,
    /// until [`super::arrow_rows`] has checked them.
    pub chunks: Vec<ArrayRef>,
    /// Whether its type is Arrow's JSON, whose strings are encoded values.
    is_json: bool,
}

impl Strings {
    fn new(schema: &FFI_ArrowSchema, chunks: Vec<ArrayRef>) -> PyResult<Self> {
        let metadata = schema.metadata().map_err(invalid)?;
        let is_json = metadata.get(EXTENSION_TYPE_NAME_KEY).is_some_and(|it| it == "arrow.json");
        Ok(Self { chunks, is_json })
    }

    /// Its chunks, as a model's text. In encoded text or messages, every call would be misread.
    pub fn into_responses(self) -> PyResult<Vec<ArrayRef>> {
        if self.is_json {
            return Err(PyTypeError::new_err(
                "the responses have Arrow's type JSON: decode them with json.loads, or cast them \
                 to string if the model wrote that JSON",
            ));
        }
        Ok(self.chunks)
    }
}

pub fn strings(column: &Bound<PyAny>) -> PyResult<Strings> {
    if let Some(export) = column.getattr_opt("__arrow_c_array__")? {
        return with_array(&export, |array, schema| {
            Strings::new(schema, vec![chunk(array, string_type(schema)?)?])
        });
    }
    let Some(export) = column.getattr_opt("__arrow_c_stream__")? else {
        return Err(wrong_type(
            "column must be an Arrow column of strings (parse_batch takes lists)",
            column,
        ));
    };
    let capsule = export.call0()?.cast_into::<PyCapsule>()?;
    let pointer = capsule.pointer_checked(Some(STREAM))?;
    // SAFETY: as above, for the stream.
    read_stream(unsafe { FFI_ArrowArrayStream::from_raw(pointer.cast().as_ptr()) })
}

/// Lends `read` what the method `__arrow_c_array__` gives.
fn with_array<R>(
    export: &Bound<PyAny>,
    read: impl FnOnce(FFI_ArrowArray, &FFI_ArrowSchema) -> PyResult<R>,
) -> PyResult<R> {
    let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) = export.call0()?.extract()?;
    let schema = schema.pointer_checked(Some(c"arrow_schema"))?;
    let array = array.pointer_checked(Some(c"arrow_array"))?;
    // SAFETY: by the interface, capsules of these names hold these structs, and the capsules
    // are alive. `from_raw` moves the array out and leaves a released one for the capsule.
    let (schema, array) =
        unsafe { (schema.cast().as_ref(), FFI_ArrowArray::from_raw(array.cast().as_ptr())) };
    read(array, schema)
}

/// An array of any type. Its strings may be any bytes.
pub fn any_array(array: &Bound<PyAny>) -> PyResult<ArrayData> {
    with_array(&array.getattr("__arrow_c_array__")?, |array, schema| {
        import_data(array, DataType::try_from(schema).map_err(invalid)?)
    })
}

/// Reads a stream of plain arrays. Arrow's own reader takes streams of structs only.
fn read_stream(mut stream: FFI_ArrowArrayStream) -> PyResult<Strings> {
    let (Some(get_schema), Some(get_next), Some(_)) =
        (stream.get_schema(), stream.get_next(), stream.release())
    else {
        return Err(invalid("its stream was already released"));
    };
    let mut schema = FFI_ArrowSchema::empty();
    // SAFETY: the callback is called on its own live stream, with an empty struct to fill.
    check(unsafe { get_schema(&raw mut stream, &raw mut schema) }, &mut stream)?;
    let data_type = string_type(&schema)?;
    let mut chunks = Vec::new();
    loop {
        let mut array = FFI_ArrowArray::empty();
        // SAFETY: as above.
        check(unsafe { get_next(&raw mut stream, &raw mut array) }, &mut stream)?;
        if array.is_released() {
            return Strings::new(&schema, chunks);
        }
        chunks.push(chunk(array, data_type.clone())?);
    }
}

/// Raises the stream's own message, if the last call on it returned an error code.
fn check(code: c_int, stream: &mut FFI_ArrowArrayStream) -> PyResult<()> {
    if code == 0 {
        return Ok(());
    }
    // SAFETY: the stream is live and its last call failed, which is when this may be called. It
    // gives null, or a C string that lasts until the next call.
    let message = stream.get_last_error().and_then(|last_error| unsafe {
        let message = last_error(stream);
        (!message.is_null()).then(|| CStr::from_ptr(message).to_string_lossy().into_owned())
    });
    Err(invalid(message.unwrap_or_else(|| std::io::Error::from_raw_os_error(code).to_string())))
}

fn string_type(schema: &FFI_ArrowSchema) -> PyResult<DataType> {
    match DataType::try_from(schema).map_err(invalid)? {
        data_type
        @ (DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View | DataType::Null) => {
            Ok(data_type)
        }
        DataType::Struct(_) => Err(PyTypeError::new_err(
            "column must be one column of strings, not a table: pass table[name]",
        )),
        other => Err(PyTypeError::new_err(format!(
            "column must hold strings, not {other}: cast it first"
        ))),
    }
}

fn chunk(array: FFI_ArrowArray, data_type: DataType) -> PyResult<ArrayRef> {
    if data_type == DataType::Null || array.is_empty() {
        return Ok(Arc::new(NullArray::new(array.len())));
    }
    let data = import_data(array, data_type)?;
    Ok(match data.data_type() {
        DataType::Utf8 => Arc::new(StringArray::from(data)),
        DataType::LargeUtf8 => Arc::new(LargeStringArray::from(data)),
        _ => Arc::new(StringViewArray::from(data)),
    })
}

fn import_data(array: FFI_ArrowArray, data_type: DataType) -> PyResult<ArrayData> {
    // SAFETY: the producer gave the array together with this type, and the C data interface
    // requires that they agree. No bytes are taken for a `str` until they have been checked.
    let mut data = unsafe { from_ffi_and_data_type(array, data_type) }.map_err(invalid)?;
    data.align_buffers();
    Ok(data)
}

pub fn invalid(reason: impl std::fmt::Display) -> PyErr {
    PyValueError::new_err(format!("the Arrow column cannot be read: {reason}"))
}
