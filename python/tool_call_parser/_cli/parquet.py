"""Reads Parquet a few rows at a time, in the types that the extension takes."""

from collections.abc import Iterator, Sequence
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

ERRORS = (pa.ArrowException, ValueError, OverflowError)

# Repeated values are stored once, so a file can understate the size of its rows.
_MOST_ROWS = 512


class Table:
    def __init__(self, file: IO[bytes], batch_bytes: int) -> None:
        # Arrow's own allocator holds on to tens of megabytes that it has been given back.
        pa.set_memory_pool(pa.system_memory_pool())
        self._file = pq.ParquetFile(file, buffer_size=batch_bytes, pre_buffer=False)
        self._batch_bytes = batch_bytes
        self.columns: list[str] = self._file.schema_arrow.names
        self.rows: int = self._file.metadata.num_rows

    def batches(self, fields: Sequence[str]) -> Iterator[Any]:
        """Struct arrays of the columns that the paths in `fields` start in, or of a message's."""
        wanted = [
            column
            for column in self.columns
            if any(f"{field}.".startswith((f"{column}.", "*.", ".")) for field in fields)
            or "role" in self.columns
        ]
        for group in range(self._file.num_row_groups):
            about = self._file.metadata.row_group(group)
            fitting = self._batch_bytes * about.num_rows // max(about.total_byte_size, 1)
            size = min(max(fitting, 1), _MOST_ROWS)
            for batch in self._file.iter_batches(size, [group], wanted, use_threads=False):
                rows = batch.to_struct_array()
                yield rows.cast(_plain(rows.type))


def _plain_field(field: Any) -> Any:
    """A field of its plain type. One that holds JSON text says so, as its type no longer does."""
    is_json = getattr(field.type, "extension_name", None) == "arrow.json"
    return pa.field(field.name, _plain(field.type), metadata={"json": ""} if is_json else None)


def _plain(kind: Any) -> Any:
    """The widest type of the same sort. Dates and whatever else JSON lacks become text."""
    types = pa.types
    if isinstance(kind, pa.BaseExtensionType):
        return _plain(kind.storage_type)
    if types.is_struct(kind):
        return pa.struct(map(_plain_field, kind))
    if types.is_map(kind):
        return pa.map_(_plain(kind.key_type), _plain_field(kind.item_field))
    if types.is_dictionary(kind):
        return _plain(kind.value_type)
    if types.is_nested(kind):
        return pa.large_list(_plain_field(kind.value_field))
    if types.is_null(kind) or types.is_boolean(kind) or types.is_uint64(kind):
        return kind
    if types.is_integer(kind):
        return pa.int64()
    if types.is_floating(kind):
        return pa.float64()
    return pa.large_binary() if "binary" in str(kind) else pa.large_string()
