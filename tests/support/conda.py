"""Made-up conda packages on the stand-in registry, which the real py-rattler installs."""

import hashlib
import io
import json
import tarfile

PREFIX = "/opt/anaconda1anaconda2anaconda3"  # in a file, it becomes the folder that the package is installed in


def attach(bench, registry):
    """As the operator's mirror. py-rattler itself comes from the registry's real packages."""
    registry.add_real_packages()
    registry.pages.setdefault("/conda-forge/noarch/repodata.json", json.dumps({"packages": {}}))
    bench.configure(conda_channel=f"{registry.url_with_login}/conda-forge")


def add_package(registry, name, version, files, depends=()):
    """`files` maps paths to text, and each is executable."""
    index = {"name": name, "version": version, "build": "0", "build_number": 0, "depends": list(depends)}
    index |= {"subdir": "noarch", "noarch": "generic"}
    about = {
        "info/index.json": json.dumps(index),
        "info/files": "".join(f"{path}\n" for path in files),
        "info/has_prefix": "".join(f"{path}\n" for path, text in files.items() if PREFIX in text),
    }
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:bz2") as archive:
        for path, text in (about | files).items():
            member = tarfile.TarInfo(path)
            member.size, member.mode = len(text.encode()), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    content, filename, page = buffer.getvalue(), f"{name}-{version}-0.tar.bz2", "/conda-forge/noarch/repodata.json"
    listing = json.loads(registry.pages.get(page, '{"packages": {}}'))
    listing["packages"][filename] = index | {"sha256": hashlib.sha256(content).hexdigest(), "size": len(content)}
    registry.pages |= {page: json.dumps(listing), f"/conda-forge/noarch/{filename}": content}
