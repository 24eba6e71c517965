"""Write docs/schemas/ from the documents' types: python scripts/schemas.py"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from codegenie.report.documents.bench import BenchDocument
from codegenie.report.documents.fix import FixDocument
from codegenie.report.documents.fleet import FleetDocument
from codegenie.report.documents.machine import CacheDocument, DoctorDocument, PluginsDocument
from codegenie.report.documents.scan import ScanDocument
from codegenie.report.documents.verify import EventDocument, VerifyDocument
from codegenie_distroless.report import MigrationDocument
from codegenie_node.commands.baseline import BaselineDocument, ClearedDocument
from codegenie_node.commands.init import InitDocument
from codegenie_node.commands.uses import UsesDocument

FOLDER = Path(__file__).parents[1] / "docs/schemas"
DOCUMENTS = {
    "verify": VerifyDocument,
    "events": EventDocument,
    "scan": ScanDocument,
    "fix": FixDocument,
    "fleet-scan": FleetDocument[ScanDocument],
    "fleet-fix": FleetDocument[FixDocument],
    "bench": BenchDocument,
    "doctor": DoctorDocument,
    "cache": CacheDocument,
    "plugins": PluginsDocument,
    "baseline": BaselineDocument,
    "baseline-clear": ClearedDocument,
    "uses": UsesDocument,
    "init": InitDocument,
    "distroless": MigrationDocument,
}


def schema_of(document: Any) -> dict[str, Any]:
    """It allows fields that it does not name, since a later release may add some."""
    schema = msgspec.json.schema(document)
    for definition in schema["$defs"].values():
        if version := definition.get("properties", {}).get("schema_version"):
            version["const"] = version.pop("default", 1)
            if "schema_version" not in definition["required"]:  # it is always printed
                definition["required"].insert(0, "schema_version")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def schema_files(documents: Mapping[str, Any]) -> dict[str, str]:
    """Each file's text, by its name."""
    return {
        f"{name}.schema.json": json.dumps(schema_of(document), indent=2) + "\n"
        for name, document in documents.items()
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in schema_files(DOCUMENTS).items():
        (FOLDER / name).write_text(text)
