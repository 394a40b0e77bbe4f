"""The round trip without a store: pseudonymize a prompt, and restore the model's reply."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar, cast

from . import _native
from ._bridge import Config, awaitable, encode, native, sources

Reply = TypeVar("Reply")


def restore(reply: Reply, pseudonyms: Mapping[str, str]) -> Reply:
    """`reply`, which is text or any JSON, with the originals in place of these tokens."""
    restored = native(_native.restore, encode(reply), encode(dict(pseudonyms)))
    return cast(Reply, json.loads(restored))


@dataclass(frozen=True)
class Pseudonymized:
    """A text with tokens in it, and the way back."""

    text: str
    pseudonyms: dict[str, str] = field(repr=False)
    """Each token's original. A secret is redacted, and is not among them."""

    def restore(self, reply: Reply) -> Reply:
        """`reply`, which is text or any JSON, with the originals in place of this text's tokens."""
        return restore(reply, self.pseudonyms)


class Pseudonymizer:
    """Finds what `governance.pii` asks for, whatever its `enabled` and `action` say.

    With a secret `key`, tokens agree between processes. Without, only within this object.
    """

    def __init__(self, config: Config = None, *, key: bytes | str | None = None) -> None:
        secret = key.encode() if isinstance(key, str) else key
        self._pseudonymizer = native(_native.Pseudonymizer, *sources(config), secret)

    def pseudonymize(self, text: str) -> Pseudonymized:
        """Raises `InvalidInputError` if the text holds a type that `pii.actions` blocks."""
        return Pseudonymized(**json.loads(native(self._pseudonymizer.pseudonymize, text)))

    apseudonymize = awaitable(pseudonymize)

    def __repr__(self) -> str:
        return "Pseudonymizer()"
