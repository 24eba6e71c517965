"""The same work on Temporal. Only this package imports `temporalio`."""

from importlib.util import find_spec

from codegenie.errors import CodegenieError

if find_spec("temporalio") is None:
    raise CodegenieError(
        "Running on Temporal needs the package temporalio.",
        "Install codegenie with its extra: pip install 'codegenie[fleet]'",
    )
