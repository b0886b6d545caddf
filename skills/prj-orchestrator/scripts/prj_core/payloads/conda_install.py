"""Lists a conda package's versions, or installs one, with py-rattler. It runs on the host, and reads its job on stdin."""

import asyncio
import json
import os
import sys
from importlib import import_module
from typing import Any


async def main(job: dict[str, Any]) -> None:
    sys.path.insert(0, job["library"])
    rattler = import_module("rattler")
    client = rattler.Client.default_client()
    gateway = rattler.Gateway(cache_dir=job["index"], client=client)
    channels, platforms = [rattler.Channel(job["channel"])], [rattler.Subdir.current(), "noarch"]
    if "folder" not in job:
        found = await gateway.query(channels, platforms, job["specs"], recursive=False)
        print(json.dumps(sorted({str(record.version) for each in found for record in each})))
        return
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(channels, job["specs"], gateway, platforms, virtual_packages=machine)
    await rattler.install(
        [each for each in records if job["alone"] in ("", each.name.normalized)],
        job["folder"],
        cache_dir=job["downloads"],
        alternative_target_prefix=job["seen_as"],
        execute_link_scripts=False,  # they would run outside the sandbox
        show_progress=False,
        client=client,
    )


if __name__ == "__main__":
    asyncio.new_event_loop().run_until_complete(main(json.load(sys.stdin)))
    sys.stdout.flush()
    os._exit(0)  # rattler's threads can crash the interpreter while it shuts down
