"""Lists of typed replies that can become a DataFrame."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import inspect

from rollscope.wire import printable

if TYPE_CHECKING:
    import pandas as pd

Row = TypeVar("Row")

# Each can hold a missing value. Text stays `object`, since Arrow refuses lone surrogates.
_DTYPES: dict[type[inspect.Type], str] = {
    inspect.IntType: "Int64",
    inspect.FloatType: "float64",
    inspect.BoolType: "boolean",
    inspect.DateTimeType: "datetime64[us, UTC]",
}


class Rows(list[Row]):
    """A list of typed rows that can become a pandas DataFrame."""

    def __init__(self, kind: type[Row], rows: Iterable[Row]) -> None:
        """Hold `rows`. Their class, `kind`, gives the DataFrame's columns even with no rows."""
        super().__init__(rows)
        self._kind = kind

    def to_pandas(self) -> "pd.DataFrame":
        """Return a DataFrame with a column for each field. Raises ImportError without pandas.

        Nested fields are flattened, as in `metrics.acc` and `effect.value`.
        """
        try:
            import pandas as pd
        except ImportError:
            raise ImportError("A DataFrame needs pandas. Run: pip install pandas") from None
        columns = _columns("", inspect.type_info(self._kind), self)
        return pd.DataFrame({name: pd.Series(cells, dtype=dtype) for name, dtype, cells in columns})


def _columns(
    name: str, kind: inspect.Type, values: list[Any]
) -> Iterator[tuple[str, str, list[Any]]]:
    """Yield name, dtype and values. The declared type gives the dtype, so rows cannot change it."""
    if isinstance(kind, inspect.UnionType):
        present = [one for one in kind.types if not isinstance(one, inspect.NoneType)]
        kind = present[0] if len(present) == 1 else kind
    prefix = f"{name}." if name else ""
    if isinstance(kind, inspect.StructType):
        for field in kind.fields:
            inner = [None if one is None else getattr(one, field.name) for one in values]
            yield from _columns(prefix + field.name, field.type, inner)
    elif isinstance(kind, inspect.DictType):
        for key in sorted({key for one in values for key in one or ()}):
            inner = [one.get(key) if one else None for one in values]
            yield from _columns(printable(f"{prefix}{key}"), kind.value_type, inner)
    else:
        yield name, _DTYPES.get(type(kind), "object"), values
