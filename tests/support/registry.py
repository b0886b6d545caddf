"""A stand-in on loopback for each language's registry, which the real package managers fetch from."""

import base64
import gzip
import hashlib
import io
import json
import os
import re
import ssl
import tarfile
import threading
import zipfile
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import trustme

from . import tools

PASSWORD = "the-mirrors-password"
_LOGINS = (f"Bearer {PASSWORD}", "Basic " + base64.b64encode(f"operator:{PASSWORD}".encode()).decode())
_DEBIANS_JARS = Path("/usr/share/maven-repo")
# Hundreds of files that no test loads, and that each environment would otherwise unpack, compile and copy.
_BALLAST = re.compile(
    r"pygments/(?:lexers|styles)/(?!(?:__init__|_mapping|python|diff|special|default)\.py)"
    r"|setuptools/(?:.*/)?tests/|django/(?:contrib/gis/|.*/locale/(?!en/)\w+/)"
)
_MAVEN_SETTINGS = """<settings>
<mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf><url>{url}/maven2</url></mirror></mirrors>
<servers><server><id>ours</id><username>operator</username><password>{password}</password></server></servers>
</settings>"""
_GRADLE_SETTINGS = """allprojects {{ repositories.all {{ repository ->
  repository.url = '{url}/maven2'
  if (repository.hasProperty('allowInsecureProtocol')) repository.allowInsecureProtocol = true
  repository.credentials {{ username = 'operator'; password = '{password}' }}
}} }}"""


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def tarred(folder, files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"{folder}/{name}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


@cache
def _without_ballast(wheel):
    with zipfile.ZipFile(wheel) as archive:
        if not any(map(_BALLAST.match, archive.namelist())):
            return wheel
        files = {name: archive.read(name) for name in archive.namelist() if not _BALLAST.match(name)}
    record = next(name for name in files if re.fullmatch(r"[^/]+/RECORD", name))
    return zipped(files | {record: "".join(f"{name},,\n" for name in files)})


@cache
def _manifest_and_content(tarball):
    with tarfile.open(tarball) as archive:
        member = next(each for each in archive if each.name == "package/package.json")
        return json.load(archive.extractfile(member)), tarball.read_bytes()


def write_settings(bench, files):
    """In the operator's home folder."""
    for name, text in files.items():
        (path := Path(bench.env["HOME"], name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    bench.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))


class Registry:
    def __init__(self, url):
        self.url = url
        self.pages = {}
        self.requests = []
        self.is_down = False
        self.needs_login = False
        self.authority = None  # signs for the hosts that it plays as a proxy
        self.played_hosts = set()
        self._releases = {}

    @property
    def url_with_login(self):
        return self.url.replace("//", f"//operator:{PASSWORD}@") if self.needs_login else self.url

    @property
    def npm_login(self):
        return f"{self.url.removeprefix('http:')}/npm/:_authToken={PASSWORD}\n" if self.needs_login else ""

    def play_public(self, bench):
        """No registry is configured. As the operator's proxy, it answers for whichever host each tool asks by default."""
        self.authority = trustme.CA()
        self.authority.cert_pem.write_to_path(certificate := bench.folder / "authority.pem")
        bench.env |= {"https_proxy": self.url, "no_proxy": "127.0.0.1", "SSL_CERT_FILE": str(certificate)}
        unset = {".config/pip/pip.conf": "[global]\n", ".npmrc": "fetch-retries=0\n", ".cargo/config.toml": ""}
        write_settings(bench, unset | {".config/go/env": "GOSUMDB=off\n"})

    def attach(self, bench, *, is_private=False):
        """In place of the public registries, in the files where an operator would say it."""
        place, token = self.url_with_login, self.npm_login
        bench.configure(public_mirrors=[] if is_private else [self.url])
        settings = {
            ".config/pip/pip.conf": f"[global]\nindex-url = {place}/simple\nextra-index-url =\nretries = 0\n",
            ".npmrc": f"registry={self.url}/npm/\nfetch-retries=0\n{token}",
            ".config/go/env": f"GOPROXY={self.url}/go\nGOSUMDB=off\n",
            ".cargo/config.toml": f'[source.crates-io]\nreplace-with = "ours"\n[source.ours]\nregistry = "sparse+{self.url}/cargo/"\n',
            ".m2/settings.xml": _MAVEN_SETTINGS.format(url=self.url, password=PASSWORD),
            ".gradle/init.d/mirror.gradle": _GRADLE_SETTINGS.format(url=self.url, password=PASSWORD),
            ".bundle/config": f'---\nBUNDLE_MIRROR__ALL: "{place}/gems/"\nBUNDLE_RETRY: "0"\n',
            ".composer/config.json": json.dumps(
                {
                    "config": {"secure-http": False},
                    "repositories": [{"type": "composer", "url": f"{self.url}/composer"}, {"packagist.org": False}],
                }
            ),
            ".composer/auth.json": json.dumps(
                {"http-basic": {urlsplit(self.url).netloc: {"username": "operator", "password": PASSWORD}}}
            ),
        }
        write_settings(bench, settings)

    def add_real_packages(self):
        wheels, tarballs = list(tools.TOOLS.glob("wheels/*.whl")), list(tools.TOOLS.glob("tarballs/*.tgz"))
        if not (wheels and tarballs):
            tools.missing("the stand-in registry's stock")
        for path in wheels:
            self.add_python_file(path.name, _without_ballast(path))
        for path in tarballs:
            self._add_tarball(*_manifest_and_content(path))

    def add_python_file(self, filename, content):
        page = f"/simple/{re.sub(r'[_.]+', '-', filename.partition('-')[0]).lower()}/"
        self.pages[page] = self.pages.get(page, "") + f'<a href="/files/{filename}">{filename}</a>\n'
        self.pages[f"/files/{filename}"] = content

    def add_wheel(self, name, version, code, suffix="py", metadata=""):
        info = f"{name}-{version}.dist-info"
        files = {
            f"{name}.{suffix}": code,
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        record = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
        self.add_python_file(f"{name}-{version}-py3-none-any.whl", zipped(files | {f"{info}/RECORD": record}))

    def add_sdist(self, name, version, files):
        self.add_python_file(f"{name}-{version}.tar.gz", tarred(f"{name}-{version}", files))

    def add_npm_package(self, name, version, code, **fields):
        manifest = {"name": name, "version": version} | fields
        self._add_tarball(manifest, tarred("package", {"package.json": json.dumps(manifest), "index.js": code}))

    def add_go_module(self, path, version, code, more=""):
        """`more` goes in its go.mod. Returns its lines of go.sum."""
        module = f"module {path}\n{more}"
        files = {f"{path}@{version}/go.mod": module, f"{path}@{version}/code.go": code}
        start = f"/go/{path}/@v/{version}"
        self.pages |= {f"{start}.info": json.dumps({"Version": version}), f"{start}.mod": module}
        self.pages[f"{start}.zip"] = zipped(files)
        return f"{path} {version} {_go_sum(files)}\n{path} {version}/go.mod {_go_sum({'go.mod': module})}\n"

    def add_crate(self, name, version, code, more=""):
        crate = tarred(
            f"{name}-{version}",
            {"Cargo.toml": f'[package]\nname = "{name}"\nversion = "{version}"\n{more}', "src/lib.rs": code},
        )
        line = {"name": name, "vers": version, "deps": [], "cksum": hashlib.sha256(crate).hexdigest(), "features": {}}
        page = f"/cargo/{name[:2]}/{name[2:4]}/{name}"
        self.pages[page] = self.pages.get(page, "") + json.dumps(line) + "\n"
        self.pages["/cargo/config.json"] = json.dumps({"dl": f"{self.url}/crates"})
        self.pages[f"/crates/{name}/{version}/download"] = crate

    def add_real_jars(self):
        """Maven's plugins and JUnit, as Debian packages them."""
        if not (_DEBIANS_JARS / "org/apache/maven/plugins/maven-surefire-plugin").exists():
            tools.missing("Debian's libsurefire-java")
        for path in filter(Path.is_file, _DEBIANS_JARS.rglob("*")):
            self.pages[f"/maven2/{path.relative_to(_DEBIANS_JARS)}"] = path

    def add_jar(self, name, version, files):
        start = f"/maven2/org/example/{name}/{version}/{name}-{version}"
        names = f"<groupId>org.example</groupId><artifactId>{name}</artifactId><version>{version}</version>"
        self.pages[f"{start}.pom"] = f"<project><modelVersion>4.0.0</modelVersion>{names}</project>"
        self.pages[f"{start}.jar"] = zipped(files)

    def add_gem(self, name, version, files):
        metadata = (
            f"--- !ruby/object:Gem::Specification\nname: {name}\nversion: !ruby/object:Gem::Version\n  version: {version}\n"
            "platform: ruby\nauthors: [x]\nsummary: x\ndependencies: []\nrequire_paths: [lib]\nspecification_version: 4\n"
        )
        parts = {"metadata.gz": gzip.compress(metadata.encode()), "data.tar.gz": tarred("lib", files)}
        with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w", format=tarfile.USTAR_FORMAT) as archive:
            for part, content in parts.items():
                (member := tarfile.TarInfo(part)).size = len(content)
                archive.addfile(member, io.BytesIO(content))
        self.pages[f"/gems/gems/{name}-{version}.gem"] = gem = buffer.getvalue()
        info = (
            self.pages.get(f"/gems/info/{name}", "---\n") + f"{version} |checksum:{hashlib.sha256(gem).hexdigest()}\n"
        )
        self.pages[f"/gems/info/{name}"] = info
        listed = self.pages.get("/gems/versions", "---\n")
        self.pages["/gems/versions"] = f"{listed}{name} {version} {hashlib.md5(info.encode()).hexdigest()}\n"

    def add_composer_package(self, name, version, files, **fields):
        self.pages[place := f"/composer/{name}-{version}.zip"] = zipped(files)
        release = {"name": name, "version": version, "dist": {"type": "zip", "url": self.url + place}} | fields
        packages = json.loads(self.pages.get("/composer/packages.json", '{"packages": {}}'))
        packages["packages"].setdefault(name, {})[version] = release
        self.pages["/composer/packages.json"] = json.dumps(packages)

    def _add_tarball(self, manifest, content):
        name, version = manifest["name"], manifest["version"]
        place = f"/npm/{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(content).digest()).decode()
        dist = {"tarball": self.url + place, "integrity": integrity, "shasum": hashlib.sha1(content).hexdigest()}
        (releases := self._releases.setdefault(name, {}))[version] = manifest | {"dist": dist}
        times = {each: f"{2099 if each.startswith('99') else 2020}-01-01T00:00:00.000Z" for each in releases}
        self.pages[f"/npm/{name}"] = json.dumps(
            {"name": name, "versions": releases, "dist-tags": {"latest": version}, "time": times}
        )
        self.pages[place] = content


def _go_sum(files):
    lines = "".join(f"{hashlib.sha256(text.encode()).hexdigest()}  {name}\n" for name, text in sorted(files.items()))
    return "h1:" + base64.b64encode(hashlib.sha256(lines.encode()).digest()).decode()


@cache
def _as_server(authority, host):
    authority.issue_cert(host).configure_cert(context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
    return context


@contextmanager
def serve_registry(authority=None):
    """It also answers as a proxy would, whatever host is asked for. With a trustme authority, it speaks TLS."""

    class Handler(BaseHTTPRequestHandler):
        played_host = ""
        disable_nagle_algorithm = True

        def do_CONNECT(self):
            if not registry.authority:
                self.send_error(501)
                return
            self.send_response(200)
            self.end_headers()
            self.played_host = self.path.rpartition(":")[0]
            registry.played_hosts.add(self.played_host)
            context = _as_server(registry.authority, self.played_host)
            with suppress(OSError), context.wrap_socket(self.connection, server_side=True) as tunnel:
                self.connection, self.protocol_version = tunnel, "HTTP/1.1"  # Maven asks for hundreds of files in turn
                self.rfile, self.wfile = tunnel.makefile("rb"), tunnel.makefile("wb", 0)
                self.handle()
                self.rfile.close()
                self.wfile.close()
            self.close_connection = True
            self.wfile = io.BytesIO()  # the server flushes it once more

        def do_GET(self):
            registry.requests.append((self.path, self.headers.get("Proxy-Authorization")))
            path = unquote(urlsplit(self.path).path)
            folders = ("", "/npm", "/go", "/cargo") if self.played_host else ("",)
            page = next((registry.pages[each + path] for each in folders if each + path in registry.pages), None)
            if self.played_host and isinstance(page, str):
                page = page.replace(registry.url, f"https://{self.played_host}")
            is_refused = registry.needs_login and self.headers.get("Authorization") not in _LOGINS
            code = 503 if registry.is_down else 401 if is_refused else 404 if page is None else 200
            body = b"" if code != 200 else page.read_bytes() if isinstance(page, Path) else page
            body = body.encode() if isinstance(body, str) else body
            with suppress(OSError):
                self.send_response(code)
                self.send_header("Content-Type", "text/html" if path.startswith("/simple") else "application/json")
                self.send_header("ETag", f'"{hashlib.md5(body).hexdigest()}"')
                if code == 401:
                    self.send_header("WWW-Authenticate", 'Basic realm="registry"')
                if self.close_connection:
                    self.send_header("Connection", "close")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.connection.sendall(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket.listen(128)
        if authority:
            server.socket = _as_server(authority, "127.0.0.1").wrap_socket(server.socket, server_side=True)
        registry = Registry(f"{'https' if authority else 'http'}://127.0.0.1:{server.server_address[1]}")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield registry
        finally:
            server.shutdown()
