"""A small project with findings, and the data that ranks and excuses them."""

import json

from npm_files import project, release
from osv import record, write_zip

FILES = project(
    {"web": "^1", "@acme/leaf": "^1"},
    {
        "web": release("web", "1.0.0", dependencies={"deep": "^1"}),
        "deep": release("deep", "1.0.0"),
        "@acme/leaf": release("@acme/leaf", "1.0.0"),
        "tool": release("tool", "1.0.0"),
    },
    devDependencies={"tool": "^1"},
    version="2.0.0",
) | {"index.js": "require('web');\nrequire('@acme/leaf/sub');\n"}
APP, DEEP, WEB = "pkg:npm/app@2.0.0", "pkg:npm/deep@1.0.0", "pkg:npm/web@1.0.0"
EPSS = """\
#model_version:v2025.03.14,score_date:2025-09-03T12:55:00Z
cve,epss,percentile
CVE-2024-0001,0.002,0.4
CVE-2024-0002,0.0142,0.7
CVE-2023-10000,0.5,0.9
"""
KEV = json.dumps(
    {"dateReleased": "2025-09-02T17:00:31.5Z", "vulnerabilities": [{"cveID": "CVE-2024-0003"}]}
)


def advisories(folder):
    return write_zip(
        folder / "all.zip",
        record("GHSA-deep", "deep", "1.2.0", severity="CRITICAL", aliases=["CVE-2024-0001"]),
        record("GHSA-leaf", "@acme/leaf", aliases=["CVE-2024-0002", "CVE-2023-10000"]),
        record("GHSA-tool", "tool", "2.0.0", severity="LOW", aliases=["CVE-2024-0003"]),
    )


def statement(product=DEEP, *parts, name="CVE-2024-0001", status="not_affected", **more):
    named = {"@id": product, "subcomponents": [{"@id": part} for part in parts]}
    why = {"justification": "vulnerable_code_not_present"} if status == "not_affected" else {}
    return {"vulnerability": {"name": name}, "products": [named], "status": status, **why, **more}


def vex(*statements, **more):
    return {
        "@context": "https://openvex.dev/ns/v0.2.0",
        "timestamp": "2025-01-01T00:00:00.123456789-06:00",
        "statements": list(statements),
        **more,
    }
