"""Writes that are recorded and not yet made. The entry lists them; their payloads are in prs/<n>/outbox/."""

from __future__ import annotations

import json
import re
from importlib import import_module
from pathlib import Path

from .errors import PrjError
from .files import read_json, write_atomic
from .records import digest, from_json, to_json
from .writes import RECEIPTS_FILE, Receipt, Write


def record(pr_dir: Path, write: Write) -> str:
    """Stores the payload, and returns the outbox item that names it."""
    kind = type(write)
    payload = {"kind": f"{kind.__module__.removeprefix(f'{__package__}.')}.{kind.__name__}", "write": to_json(write)}
    item = f"{write.key}@{digest(payload)}"
    write_atomic(_payload_file(pr_dir, item), json.dumps(payload))
    return item


def load(pr_dir: Path, item: str) -> Write:
    try:
        payload = json.loads(_payload_file(pr_dir, item).read_bytes())
        module, _, name = payload["kind"].rpartition(".")
        write: Write = from_json(getattr(import_module(f"{__package__}.{module}"), name), payload["write"])
    except (FileNotFoundError, ValueError, KeyError, ImportError, AttributeError):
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
    write_atomic(pr_dir / RECEIPTS_FILE, json.dumps(to_json(read_receipts(pr_dir) | receipts)))


def _payload_file(pr_dir: Path, item: str) -> Path:
    return pr_dir / "outbox" / f"{re.sub(r'[^A-Za-z0-9@.-]', '_', item)}.json"
