"""Reading the values of columns."""

from rollscope_backend.services.columns.values import unfilled

__all__ = ["unfilled"]
