"""YAML as lockfiles and package managers' settings use it."""

import re
from typing import Any

from codegenie import CodegenieError
from codegenie.ext import MAX_NESTING, one_line

_NESTING = re.compile(rf"(?:[\[{{][^\[\]{{}}]*+){{{MAX_NESTING}}}|(?:[-?] ++){{{MAX_NESTING}}}")


def parse_yaml_mapping(text: str, name: str) -> dict[str, Any]:
    """The last document in `text`. Every scalar stays text, so `1.10` and `no` survive."""
    import yaml

    # The C loader recurses without a check, so deep nesting would end the process.
    if _NESTING.search(text):
        raise CodegenieError(f"{name} is nested more than {MAX_NESTING} levels deep.")
    try:
        documents = list(yaml.load_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except (yaml.YAMLError, RecursionError) as error:
        problem = one_line(str(error).replace('in "<unicode string>", ', "at "))
        raise CodegenieError(f"{name} is not valid YAML: {problem}", "Mend the file.") from None
    document = (documents[-1] if documents else None) or {}
    if not isinstance(document, dict):
        raise CodegenieError(f"{name} does not hold a YAML mapping.", "Mend the file.")
    return document
