"""LangGraph's filters on an item's value."""

import operator
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any

_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def matches(value: Any, wanted: Any) -> bool:
    if not isinstance(wanted, Mapping):
        return _equals(value, wanted)
    if any(name.startswith("$") for name in wanted):
        return all(_compares(value, name, operand) for name, operand in wanted.items())
    return isinstance(value, Mapping) and all(
        matches(value.get(name), part) for name, part in wanted.items()
    )


def _equals(value: Any, wanted: Any) -> bool:
    if hasattr(wanted, "isoformat"):
        return _is_ordered(value, wanted, operator.eq)
    return bool(value == (list(wanted) if isinstance(wanted, tuple) else wanted))


def _compares(value: Any, name: str, operand: Any) -> bool:
    if name in ("$eq", "$ne"):
        return _equals(value, operand) == (name == "$eq")
    if name not in _ORDERINGS:
        raise ValueError(f"Unsupported operator: {name}")
    return _is_ordered(value, operand, _ORDERINGS[name])


def _is_ordered(value: Any, operand: Any, holds: Callable[[Any, Any], Any]) -> bool:
    """Compares the two as numbers, or else as times, or else as text."""
    for read in (float, _time):
        with suppress(TypeError, ValueError):
            return bool(holds(read(value), read(operand)))
    return isinstance(value, str) and isinstance(operand, str) and bool(holds(value, operand))


def _time(value: Any) -> datetime:
    """A date is its midnight, and a time with no zone is in UTC."""
    moment = datetime.fromisoformat(str(value).replace("Z", "+00:00"))
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)
