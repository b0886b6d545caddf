"""Writes that are recorded and not yet made. The entry lists them; their payloads are in prs/<n>/outbox/."""

from __future__ import annotations

import json
import re
from pathlib import Path

from ..errors import PrjError
from ..files import read_json
from ..github.writes import RECEIPTS_FILE, Receipt, Write
from ..github.writes.kinds import KINDS, kind_of
from ..records import digest, from_json, to_json, write_json


def record(pr_dir: Path, write: Write) -> str:
    """Stores the payload, and returns the outbox item that names it."""
    payload = {"kind": kind_of(write), "write": to_json(write)}
    item = f"{write.key}@{digest(payload)}"
    write_json(_payload_file(pr_dir, item), payload)
    return item


def load(pr_dir: Path, item: str) -> Write:
    try:
        payload = json.loads(_payload_file(pr_dir, item).read_bytes())
        write = from_json(KINDS[payload["kind"]], payload["write"])
    except (FileNotFoundError, ValueError, KeyError):
        raise PrjError(
            f"The recorded write {item} cannot be read. Add the label prj/needs-retriage to start again."
        ) from None
    return write


def discard_unlisted(pr_dir: Path, items: tuple[str, ...]) -> None:
    listed = {_payload_file(pr_dir, item) for item in items}
    for path in set((pr_dir / "outbox").glob("*.json")) - listed:
        path.unlink(missing_ok=True)


def read_receipts(pr_dir: Path) -> dict[str, Receipt]:
    return {key: from_json(Receipt, data) for key, data in (read_json(pr_dir / RECEIPTS_FILE) or {}).items()}


def save_receipts(pr_dir: Path, receipts: dict[str, Receipt]) -> None:
    write_json(pr_dir / RECEIPTS_FILE, read_receipts(pr_dir) | receipts)


def _payload_file(pr_dir: Path, item: str) -> Path:
    return pr_dir / "outbox" / f"{re.sub(r'[^A-Za-z0-9@.-]', '_', item)}.json"
