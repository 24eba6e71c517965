"""A program that `conda.py` starts. In a process of its own, py-rattler can be timed and killed.

It reads a JSON request from its first argument, and prints a JSON answer.
"""

import asyncio
import json
import os
import sys
from pathlib import Path
from typing import Any


async def answer(request: dict[str, str]) -> Any:
    sys.path.append(request["library"])
    import rattler

    work = Path(request["work"])
    channel = rattler.Channel(request["channel"])
    gateway = rattler.Gateway(cache_dir=work / "index")
    if "prefix" not in request:
        platforms = [rattler.Subdir.current()]
        found = await gateway.query([channel], platforms, [request["spec"]], recursive=False)
        return sorted({str(record.version) for records in found for record in records})
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve([channel], [request["spec"]], gateway, virtual_packages=machine)
    if unchecked := [record.file_name for record in records if not record.sha256]:
        raise ValueError(f"The channel gives no SHA-256 for {unchecked[0]}.")
    await rattler.install(
        records,
        request["prefix"],
        cache_dir=Path(request["packages"]),
        execute_link_scripts=False,
        show_progress=False,
    )
    return None


if __name__ == "__main__":
    try:
        print(json.dumps(asyncio.run(answer(json.loads(sys.argv[1])))), flush=True)
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    # The library's threads can crash an interpreter that is shutting down.
    os._exit(0)
