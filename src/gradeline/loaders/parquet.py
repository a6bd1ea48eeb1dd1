"""Parquet files, as rows like those of JSON Lines."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from gradeline.common.errors import GradelineError
from gradeline.common.files import require_size


def read_rows(path: Path) -> Iterator[dict[str, Any]]:
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise GradelineError(f"{path}: Parquet needs an extra package. Run `pip install pyarrow`") from None
    try:
        with ParquetFile(path) as file:
            groups = range(file.metadata.num_row_groups)
            require_size(path, sum(file.metadata.row_group(group).total_byte_size for group in groups))
            columns = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]  # of pandas
            for batch in file.iter_batches(columns=columns):
                yield from msgspec.to_builtins(batch.to_pylist(), enc_hook=str)
    except (pyarrow.ArrowException, OSError) as error:
        raise GradelineError(f"{path}: not a readable Parquet file ({error})") from None
