"""The JSON that commands print. It is a contract: fields may be added, never changed.

docs/schemas/ is generated from these types. An added field needs a default, since a fleet reads
the documents that an earlier release stored.
"""

import json
from typing import Any, TypeVar

import msgspec

D = TypeVar("D", bound=msgspec.Struct)


class Versioned(msgspec.Struct, kw_only=True):
    schema_version: int = 1


def document_from(kind: type[D], *sources: object, **values: object) -> D:
    """A `kind` with `values`. Each other field comes from the first source that has its name."""
    for source in sources:
        missing = (name for name in kind.__struct_fields__ if name not in values)
        values |= {name: getattr(source, name) for name in missing if hasattr(source, name)}
    return kind(**values)


def to_json(value: object, **layout: Any) -> str:
    """Not msgspec's encoder, which leaves non-ASCII text unescaped and refuses a lone surrogate."""
    return json.dumps(value, default=_plain, **layout)


def _plain(value: object) -> object:
    is_document = isinstance(value, msgspec.Struct)
    return msgspec.to_builtins(value, enc_hook=str) if is_document else str(value)
