"""The one step with network access. The operator's credentials are present only during it."""

from __future__ import annotations

import os
import re
import shlex
import stat
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ..files import remove_tree, write_atomic
from ..git.layers import walk
from ..model.recipes import Access
from ..sandbox.fetch_proxy import FetchProxy, can_chain, host_of, open_gate
from ..sandbox.process import Completed
from ..sandbox.sandbox import CA_VARIABLES, Sandbox
from ..sandbox.worktree import Worktree

_SCHEMES = ("http", "https", "all", "no")
_CA_BUNDLE_VARIABLES = (*CA_VARIABLES, "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "CURL_CA_BUNDLE", "npm_config_cafile")
_SYSTEM_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem")
_SHORTEST_SECRET, _LARGEST_SEARCHED = 8, 32 << 20


@dataclass(frozen=True)
class Fetched:
    done: Completed
    reached: frozenset[str] = frozenset()
    refused: frozenset[str] = frozenset()
    unreachable: frozenset[str] = frozenset()


def fetch(
    sandbox: Sandbox, worktree: Worktree, script: str, access: Access, *, hosts: Collection[str] | None, timeout: float
) -> Fetched:
    """Runs the script with the network, limited to `hosts` if given. Its home folder and caches are then deleted."""
    home = worktree.cache / "fetch"
    proxies = _proxies({**access.variables, **os.environ})
    secrets = [*access.secrets, *(unquote(urlsplit(url).password or "") for url in proxies.values())]
    secrets = sorted({each for each in secrets if len(each) >= _SHORTEST_SECRET}, key=len, reverse=True)
    with _gate(sandbox, hosts, proxies) as gate:
        variables = {**access.variables, **_proxy_variables(gate, proxies)}
        if gate and not proxies:  # through a proxy, node cannot match a certificate to a bare address
            ip_addresses = re.findall(r"^https://(?:.*@)?([\d.]+)(?:[:/]|$)", "\n".join(access.registries), re.M)
            variables |= dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(ip_addresses))
        lines = [f"export {name}={shlex.quote(value)}" for name, value in variables.items() if name.isidentifier()]
        files = {**access.files, "certificates.pem": certificates(variables)}
        if files["certificates.pem"]:
            lines += [f'export {name}="$HOME/certificates.pem"' for name in _CA_BUNDLE_VARIABLES]
        if hosts is not None:
            lines.append("export GIT_ALLOW_PROTOCOL=none")  # a clone's own settings and scripts would be run
        try:
            home.mkdir(mode=0o700)
            # In a file, since every user of the machine can read a command line.
            for name, text in (files | {"fetch.sh": "\n".join([*lines, script])}).items():
                write_atomic(home / name, text, durable=False)
            command = 'export HOME="$PRJ_CACHE/fetch"; unset PYTHONPATH; . "$HOME/fetch.sh"'
            readable = [path for path in access.readable if path.exists()]
            done = sandbox.run(worktree, command, network=True, readable=readable, timeout=timeout)
        finally:
            for folder in (home, worktree.tmp):
                remove_tree(folder)
            worktree.tmp.mkdir()
    if secrets:
        _scrub(worktree, secrets)
    for secret in secrets:
        done = replace(done, output=done.output.replace(secret, "[redacted]"))
    return Fetched(done, *map(frozenset, (gate.reached, gate.refused, gate.unreachable))) if gate else Fetched(done)


def run_online(sandbox: Sandbox, worktree: Worktree, command: str, timeout: float) -> Completed:
    """Runs a trusted build that downloads something itself. It gets no credentials."""
    proxies = _proxies(os.environ)
    with _gate(sandbox, None, proxies) as gate:
        env = {name: value for name, value in _proxy_variables(gate, proxies).items() if "@" not in value}
        return sandbox.run(worktree, command, env=env, network=True, timeout=timeout)


def can_refuse_hosts(sandbox: Sandbox, access: Access) -> bool:
    return _has_gate(sandbox, _proxies({**access.variables, **os.environ}))


def registry_hosts(access: Access) -> set[str]:
    return {host_of(url) for url in access.registries if "://" in url}


def _has_gate(sandbox: Sandbox, proxies: Mapping[str, str]) -> bool:
    return sandbox.kind != "prefix" and can_chain(proxies)  # a container cannot reach our loopback


@contextmanager
def _gate(sandbox: Sandbox, hosts: Collection[str] | None, proxies: Mapping[str, str]) -> Iterator[FetchProxy | None]:
    if not _has_gate(sandbox, proxies):
        yield None
        return
    with open_gate(hosts, proxies) as gate:
        yield gate


def _proxies(environ: Mapping[str, str]) -> dict[str, str]:
    found = {scheme: environ.get(f"{scheme}_proxy") or environ.get(f"{scheme.upper()}_PROXY") for scheme in _SCHEMES}
    return {scheme: url for scheme, url in found.items() if url}


def _proxy_variables(gate: FetchProxy | None, proxies: Mapping[str, str]) -> dict[str, str]:
    chosen = {"http": gate.url, "https": gate.url} if gate else proxies
    variables = {name: url for scheme, url in chosen.items() for name in (f"{scheme}_proxy", f"{scheme.upper()}_PROXY")}
    return variables | {
        f"YARN_{scheme.upper()}_PROXY": chosen[scheme] for scheme in ("http", "https") if scheme in chosen
    }


def certificates(variables: Mapping[str, str]) -> str:
    """Returns one CA bundle for all tools: every authority that the operator has set for any, plus the system's."""
    named = [Path(each[name]) for each in (variables, os.environ) for name in _CA_BUNDLE_VARIABLES if each.get(name)]
    paths = dict.fromkeys([*named, *map(Path, _SYSTEM_BUNDLES)] if named else ())
    return "\n".join(path.read_text(errors="replace") for path in paths if path.is_file())


def _scrub(worktree: Worktree, secrets: list[str]) -> None:
    """Masks passwords that package managers recorded with their sources. Lengths are kept, so formats stay valid."""
    for name, status in walk(worktree.folder, ("cache", "code", "home")):
        if stat.S_ISREG(status.st_mode) and status.st_size < _LARGEST_SEARCHED:
            clean = content = (path := worktree.folder / name).read_bytes()
            for secret in map(str.encode, secrets):
                # Only as part of an address or a setting: a weak password may also be an ordinary word in some code.
                for before, after in ((b":", b"@"), (b"/", b"@"), (b"=", b"\n"), (b"Basic ", b""), (b"Bearer ", b"")):
                    clean = clean.replace(before + secret + after, before + b"x" * len(secret) + after)
            if clean != content:
                path.unlink()
                path.write_bytes(clean)
                path.chmod(status.st_mode & 0o777)
