"""Calls the native module, and turns its errors into ours."""

import asyncio
import copy
import enum
import functools
import json
import os
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta, timezone
from typing import Any, Concatenate, Literal, ParamSpec, SupportsFloat, TypeAlias, TypeVar

from . import _native
from ._errors import from_code

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")

Path: TypeAlias = str | os.PathLike[str]
Config: TypeAlias = Path | Mapping[str, Any] | None
Embed: TypeAlias = Callable[[list[str]], Iterable[Iterable[SupportsFloat]]]
Progress: TypeAlias = Callable[[str, int, int], object]

Time: TypeAlias = datetime | date | str
Trust: TypeAlias = Literal["untrusted", "unknown", "user", "trusted"]
Kind: TypeAlias = Literal["note", "query", "response"]

_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)
_SETTINGS = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=os.fspath)


class Unset(enum.Enum):
    """The default of a selector. None cannot be that: left out, a selector means more records."""

    UNSET = enum.auto()


UNSET = Unset.UNSET


def stated(**selectors: object) -> dict[str, object]:
    return {name: value for name, value in selectors.items() if value is not UNSET}


def tenant_or_default(tenant: str | None) -> str:
    return _native.default_tenant() if tenant is None else str(tenant)


def native(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    try:
        return function(*args, **kwargs)
    except _native.NativeError as error:
        raise from_code(*error.args) from None
    except UnicodeEncodeError:
        raise from_code(
            "invalid_input", "the text has a lone surrogate, so it is not Unicode"
        ) from None


def encode(value: object, encoder: json.JSONEncoder = _ENCODER) -> str:
    try:
        return encoder.encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise from_code("invalid_input", f"it is not plain JSON: {error}") from None


def with_times_as_text(value: Any) -> Any:
    """`value`, with each time and date in it as RFC 3339. A time with no zone is local."""
    if isinstance(value, datetime):
        return value.astimezone(timezone.utc).isoformat()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return {name: with_times_as_text(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [with_times_as_text(part) for part in value]
    return value


def seconds_ago(seconds: float) -> datetime:
    return datetime.now(timezone.utc) - timedelta(seconds=seconds)


def encode_settings(settings: Mapping[str, Any]) -> str:
    return encode(dict(settings), _SETTINGS)


def sources(config: Config) -> tuple[Path | None, str]:
    """The file of settings, and the overrides."""
    return (None, encode_settings(config)) if isinstance(config, Mapping) else (config, "null")


def awaitable(
    method: Callable[Concatenate[S, P], T],
) -> Callable[Concatenate[S, P], Coroutine[Any, Any, T]]:
    """The form of `method` that runs on a thread, and leaves the event loop free."""

    @functools.wraps(method)
    async def on_a_thread(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.to_thread(method, self, *args, **kwargs)

    return on_a_thread


class Store:
    def __init__(
        self,
        data_dir: Path | None,
        config: Config,
        embed: Embed | None,
        embed_id: str | None,
        writer: str | None,
        embed_queries: Embed | None = None,
    ) -> None:
        embedder = None
        if embed is not None:
            if not embed_id:
                raise from_code(
                    "config", "`embed` needs an `embed_id`, so that two models never mix"
                )

            def vectors(texts: list[str], are_queries: bool) -> list[list[float]]:
                way = embed_queries if are_queries and embed_queries else embed
                return [list(map(float, vector)) for vector in way(texts)]

            embedder = embed_id, vectors
        folder = data_dir and os.path.abspath(os.path.expanduser(data_dir))
        self.opened = native(_native.Store, folder, *sources(config), embedder)
        self.data_dir = folder
        self._config = config
        self._writer = writer
        self._nest: list[str] | None = None

    def with_embedder(self, embed: Embed, embed_queries: Embed, embed_id: str) -> "Store":
        return Store(self.data_dir, self._config, embed, embed_id, self._writer, embed_queries)

    def ingest(self, tenant: str, request: object, progress: Progress | None) -> Any:
        return json.loads(
            native(self.opened.ingest, str(tenant), self._writer, encode(request), progress)
        )

    def nested_in(self, labels: Sequence[str]) -> "Store":
        """The same store, which writes to this nested subject, and reads its whole tree."""
        other = copy.copy(self)
        other._nest = list(labels)
        return other

    def call(self, operation: str, tenant: str | None, request: object) -> Any:
        tenant = tenant_or_default(tenant)
        reply = native(
            self.opened.call, operation, tenant, self._writer, encode(request), self._nest
        )
        return json.loads(reply)
