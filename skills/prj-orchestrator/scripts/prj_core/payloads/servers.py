"""Makes, starts and stops a run's servers, inside its sandbox: `servers.py make|start|stop`.

It reads servers.json beside it, and keeps each server's files in a folder there. It uses only the standard library.
"""

from __future__ import annotations

import errno
import fcntl
import getpass
import json
import os
import re
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
HOST = "127.0.0.1"
START_SECONDS, STOP_SECONDS = 120, 30
CLIENTS = re.compile(r"psql|pg_\w+|(?:create|drop)(?:db|user)|(?:mysql|mariadb|redis-|valkey-|mongo).*")
IS_ROOT = os.geteuid() == 0  # only where there is no sandbox


class Server:
    """One server. `given` has the fields of a Service, plus `program` and `private`.

    `private` is true if the run has its own loopback and /tmp.
    """

    ready = ""  # what its log says once it serves
    stop_signal = signal.SIGTERM

    def __init__(self, given: dict[str, Any]) -> None:
        self.given = given
        self.program = Path(given["program"])
        self.programs = self.program.resolve().parent
        self.port = int(given["port"])
        self.folder = HERE / str(self.port)
        self.folder.mkdir(exist_ok=True)
        self.data, self.log = self.folder / "data", self.folder / "log"
        self.is_new = not self.data.exists()
        self.user, self.password, self.database = given["user"], given["password"], given["database"]
        self.variables = {"PATH": f"{self.programs}:{os.environ['PATH']}"}

    def command(self) -> list[Any]:
        raise NotImplementedError

    def create(self) -> None:
        self.data.mkdir()

    def fill(self) -> None:
        """Adds the user and the database, once the server is running."""

    def keep_settings(self) -> None:
        """Saves the settings that a step changed at run time, since the server is restarted for the next step."""

    def restore_settings(self) -> None:
        """Applies the saved settings, unless the server reads them itself when it starts."""

    def link_clients(self) -> None:
        """Links the clients into `bin`. The server's own folder has other programs, so it is not put first on PATH."""
        (HERE / "bin").mkdir(exist_ok=True)
        for client in (each for each in self.programs.iterdir() if CLIENTS.fullmatch(each.name)):
            with suppress(FileExistsError):
                (HERE / "bin" / client.name).symlink_to(client)

    def launch(self) -> None:
        if any(is_taken(address, self.port) for address in (HOST, "0.0.0.0", "::1", "::")):
            sys.exit(
                f"another program listens on port {self.port}. "
                "Stop it, or move the tests to another port with prj_services and a URL in prj_test_env"
            )
        with self.log.open("w") as log:
            fcntl.flock(log, fcntl.LOCK_EX)  # the server inherits this lock, and so holds it for as long as it lives
            self.process = subprocess.Popen(
                list(map(str, self.command())), cwd=self.data, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        (self.folder / "pid").write_text(str(self.process.pid))

    def wait(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not self.serves():
            if self.process.poll() is not None or time.monotonic() > deadline:
                sys.exit(self.log.read_text(errors="replace")[-20_000:] or f"{self.program.name} printed nothing")
            time.sleep(0.01)

    def serves(self) -> bool:
        if not re.search(self.ready, self.log.read_text(errors="replace")):
            return False
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def stop(self) -> None:
        """Stops the server, or kills it after STOP_SECONDS. Tests may have left it unable to save and exit."""
        with suppress(OSError, ValueError), self.log.open() as log:
            for each in (self.stop_signal, *[0] * (100 * STOP_SECONDS), signal.SIGKILL):
                with suppress(BlockingIOError):
                    fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    return
                os.kill(int((self.folder / "pid").read_text()), each)
                time.sleep(0.01)

    def call(self, *argv: Any, text: str = "", check: bool = True) -> str:
        done = subprocess.run(
            list(map(str, argv)),
            input=text,
            cwd=self.folder,
            env=os.environ | self.variables,
            text=True,
            capture_output=True,
        )
        if check and done.returncode:
            sys.exit(done.stdout + done.stderr)
        return done.stdout

    def run_scripts(self, *client: Any) -> None:
        """Runs the init scripts, ignoring failures: a script may need parts of the Docker image that we lack."""
        for script in self.given["scripts"]:
            self.call(*(["bash", "-c", script] if script.startswith("#!") else client), text=script, check=False)


class Postgres(Server):
    ready = "ready to accept connections"
    stop_signal = signal.SIGINT
    # Postgres refuses to run as root. It runs as `nobody` with root's file access, since its data is in root's folders.
    _as_nobody = (
        *("setpriv", "--reuid=65534", "--securebits=+no_setuid_fixup"),
        *("--inh-caps=+dac_override", "--ambient-caps=+dac_override"),
    )
    not_as_root = _as_nobody if IS_ROOT else ()

    def create(self) -> None:
        self.user = self.user or "postgres"
        (self.folder / "password").write_text(f"{self.password or 'unused'}\n")
        locale = "en_US.utf8" if sys.platform == "linux" else "en_US.UTF-8"
        initdb = [
            *self.not_as_root,
            "initdb",
            "-D",
            self.data,
            "-U",
            self.user,
            "--pwfile=password",
            "-N",
            "-E",
            "UTF8",
        ]
        self.call(*initdb, f"--locale={locale}", check=False)
        if not (self.data / "PG_VERSION").exists():
            self.call(*initdb, "--locale=C")
        method = "md5" if self.password and not self.given["takes_any_login"] else "trust"
        rules = (f"local {each} all trust\nhost {each} all all {method}\n" for each in ("all", "replication"))
        (self.data / "pg_hba.conf").write_text("".join(rules))

    def command(self) -> list[Any]:
        self.data.chmod(0o700)
        for path in [self.data, *self.data.rglob("*")] if IS_ROOT else ():
            os.lchown(path, 65534, -1)
        sockets = ["/tmp", "/var/run/postgresql"] if self.given["private"] else []
        for folder in sockets:
            os.makedirs(folder, exist_ok=True)
        settings = [f"unix_socket_directories={','.join(sockets)}", "full_page_writes=off", "timezone=UTC"]
        options = ["-D", self.data, "-h", HOST, "-p", self.port, "-F", *(f"--{each}" for each in settings)]
        return [*self.not_as_root, self.program, *options]

    def fill(self) -> None:
        database = self.database or self.user
        self.variables |= {"PGHOST": HOST, "PGPORT": str(self.port), "PGUSER": self.user, "PGPASSWORD": self.password}
        self.variables |= {"POSTGRES_USER": self.user, "POSTGRES_PASSWORD": self.password, "POSTGRES_DB": database}
        for role in {"postgres", getpass.getuser()} - {self.user} if self.given["takes_any_login"] else ():
            self.call("createuser", "--superuser", "--", role)
        # initdb lists only the locales that are installed for the whole machine.
        for name in ("en_US", "en_US.utf8"):
            collation = f"""CREATE COLLATION pg_catalog."{name}" (locale = 'en_US.UTF-8')"""
            for each in ("template1", "postgres"):
                self.call("psql", "-X", each, text=collation, check=False)
        if database != "postgres":
            self.call("createdb", "--", database)
        self.variables["PGDATABASE"] = database
        if "postgis" in self.given["extensions"]:
            self.call("psql", "-X", "-c", "CREATE EXTENSION postgis", check=False)
        self.run_scripts("psql", "-X")


class MySql(Server):
    ready = "ready for connections"

    @property
    def is_mariadb(self) -> bool:
        return self.program.resolve().name == "mariadbd"  # `mysqld` may be a link to it

    @property
    def client(self) -> list[str]:
        return ["mariadb" if self.is_mariadb else "mysql", "--no-defaults", "--socket=data/socket", "-uroot"]

    @property
    def root_password(self) -> str:
        return str((self.user == "root" and self.password) or self.given["root_password"])

    def keep_settings(self) -> None:
        value, changed = (
            ("global_value", "information_schema.system_variables WHERE global_value_origin = 'SQL'")
            if self.is_mariadb
            else (
                "variable_value",
                "performance_schema.variables_info JOIN performance_schema.global_variables USING (variable_name) "
                "WHERE variable_source = 'DYNAMIC'",
            )
        )
        literal = f"IF({value} REGEXP '^[0-9.]+$', {value}, QUOTE({value}))"
        query = f"SELECT CONCAT('SET GLOBAL ', variable_name, ' = ', {literal}, ';') FROM {changed}"
        (self.folder / "settings.sql").write_text(self.as_root(query))

    def restore_settings(self) -> None:
        if (kept := self.folder / "settings.sql").exists():
            self.as_root(kept.read_text())

    def as_root(self, sql: str) -> str:
        self.variables["MYSQL_PWD"] = self.root_password
        return self.call(*self.client, "--force", "--raw", "--skip-column-names", text=sql, check=False)

    def options(self) -> list[str]:
        small = ["--loose-innodb-redo-log-capacity=16M", "--loose-innodb-log-file-size=16M"]
        return [
            "--no-defaults",
            f"--basedir={self.programs.parent}",
            f"--datadir={self.data}",
            *small,
            *(["--user=root"] if IS_ROOT else []),
        ]

    def create(self) -> None:
        if self.is_mariadb:
            self.call(
                "mariadb-install-db", *self.options(), "--auth-root-authentication-method=normal", "--skip-test-db"
            )
        else:
            self.call(self.program, *self.options(), "--initialize-insecure")

    def command(self) -> list[Any]:
        for usual in map(Path, ("/tmp/mysql.sock", "/var/run/mysqld/mysqld.sock") if self.given["private"] else ()):
            usual.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                usual.symlink_to(self.data / "socket")
        address = [f"--bind-address={HOST}", f"--port={self.port}", "--socket=socket", "--loose-mysqlx=OFF"]
        quick = ["--skip-log-bin", "--innodb-flush-log-at-trx-commit=0", "--skip-innodb-doublewrite"]
        if self.given["takes_any_login"] and not self.is_new:  # MySQL then refuses TCP, so we relay that
            address += ["--skip-grant-tables", "--skip-networking"]
            relay(self.port, self.data)
        return [
            self.program,
            *self.options(),
            *address,
            *quick,
            "--secure-file-priv=",
            "--character-set-server=utf8mb4",
        ]

    def fill(self) -> None:
        def quoted(text: str) -> str:
            return "'" + text.replace("\\", "\\\\").replace("'", "''") + "'"

        client = self.client
        database = "`" + self.database.replace("`", "``") + "`"
        lines = [f"CREATE DATABASE IF NOT EXISTS {database};"] if self.database else []
        logins = ({self.user: self.password} if self.user else {}) | {"root": self.root_password}
        for user, password in logins.items():
            rights = "*.* TO {} WITH GRANT OPTION" if user == "root" or not self.database else "{1}.* TO {0}"
            lines.append(f"CREATE USER {quoted(user)} IDENTIFIED BY {quoted(password)};")
            lines.append(f"GRANT ALL ON {rights.format(quoted(user), database)};")
        lines.append(f"ALTER USER root@localhost IDENTIFIED BY {quoted(logins['root'])};")
        zones = "mariadb-tzinfo-to-sql" if self.is_mariadb else "mysql_tzinfo_to_sql"
        self.call("sh", "-c", f'{zones} /usr/share/zoneinfo | "$@" mysql', "sh", *client, check=False)
        self.call(*client, text="\n".join(lines))
        self.variables |= {"MYSQL_PWD": logins["root"], "MYSQL_ROOT_PASSWORD": logins["root"]}
        self.variables |= {"MYSQL_USER": self.user, "MYSQL_PASSWORD": self.password, "MYSQL_DATABASE": self.database}
        self.run_scripts(*client, *([f"--database={self.database}"] if self.database else []))


class Redis(Server):
    ready = r"(?i)ready to accept connections|sentinel id is"

    def command(self) -> list[Any]:
        if not (settings := self.data / "settings.conf").exists():
            settings.write_text("\n".join(self.watching() if self.given["replica_set"] else ()))
        password = ["--requirepass", self.password] if self.password else []
        cluster = ["--cluster-enabled", "yes", "--cluster-announce-ip", HOST] if self.given["is_cluster"] else []
        # Redis saves its data on shutdown only if it has a `save` rule.
        mode = ["--sentinel"] if self.given["replica_set"] else ["--save", "86400", "1", *cluster]
        return [self.program, settings, "--bind", HOST, "--port", self.port, *password, *mode]

    def watching(self) -> Iterator[str]:
        """A sentinel's settings. Its master is the run's first plain Redis."""
        name = json.dumps(self.given["replica_set"])
        plain = [
            each for each in listed() if each["family"] == "redis" and not (each["replica_set"] or each["is_cluster"])
        ]
        for master in plain[:1]:
            yield f"sentinel monitor {name} {HOST} {master['port']} 1"
            yield from [f"sentinel auth-pass {name} {json.dumps(master['password'])}"] if master["password"] else []

    def serves(self) -> bool:
        is_ready = super().serves()
        return is_ready and (
            self.is_new or not self.given["is_cluster"] or b"cluster_state:ok" in self.ask("CLUSTER INFO")
        )

    def fill(self) -> None:
        if self.given["is_cluster"]:
            self.ask(f"CLUSTER ADDSLOTS {' '.join(map(str, range(8192)))}")  # in halves, to fit a line
            self.ask(f"CLUSTER ADDSLOTS {' '.join(map(str, range(8192, 16384)))}")
        (self.data / "settings.conf").unlink()  # a sentinel has written this worktree's paths there

    def keep_settings(self) -> None:
        with suppress(OSError):
            self.ask("CONFIG REWRITE")

    def ask(self, command: str) -> bytes:
        login = [f"AUTH {json.dumps(self.password, ensure_ascii=False)}"] if self.password else []
        connection = socket.create_connection((HOST, self.port), STOP_SECONDS)
        with connection, connection.makefile("rb") as reply:
            connection.sendall("\r\n".join([*login, command, "QUIT", ""]).encode())
            return reply.read()


class MongoDb(Server):
    ready = "(?i)waiting for connections"

    def command(self) -> list[Any]:
        replica_set = [f"--replSet={self.given['replica_set']}"] if self.given["replica_set"] else []
        small = "--wiredTigerEngineConfigString=log=(prealloc=false,file_max=10MB)"
        address = ["--bind_ip", HOST, "--port", self.port, "--nounixsocket"]
        return [self.program, "--dbpath", self.data, *address, "--wiredTigerCacheSizeGB=1", small, *replica_set]

    def serves(self) -> bool:
        return super().serves() and (self.is_new or b"\x08ismaster\0\x01" in self.ask({"isMaster": 1}))

    def fill(self) -> None:
        if name := self.given["replica_set"]:
            self.ask({"replSetInitiate": {"_id": name, "members": [{"_id": 0, "host": f"localhost:{self.port}"}]}})
        self.is_new = False
        self.wait()
        for database in {"admin", self.database or "admin"} if self.user and self.password else ():
            self.ask(
                {"createUser": self.user, "pwd": self.password, "roles": [{"role": "root", "db": "admin"}]}, database
            )

    def ask(self, command: dict[str, Any], database: str = "admin") -> bytes:
        """Sends a command over the wire protocol, since MongoDB comes without a client."""
        body = bytes(5) + bson(command | {"$db": database})
        with socket.create_connection((HOST, self.port)) as connection, connection.makefile("rb") as reply:
            connection.sendall(struct.pack("<4i", 16 + len(body), 1, 0, 2013) + body)
            return reply.read(int.from_bytes(reply.read(4), "little") - 4)


class Memcached(Server):
    stop_signal = signal.SIGUSR1  # it then keeps its memory file for the next step

    def command(self) -> list[Any]:
        with suppress(FileNotFoundError):  # memcached discards its saved data if restarted within the same second
            time.sleep(min(1.0, max(0.0, (self.data / "memory.meta").stat().st_mtime + 1 - time.time())))
        return [self.program, "-l", HOST, "-p", self.port, "-e", "memory", *(["-u", "root"] if IS_ROOT else [])]


def is_taken(address: str, port: int) -> bool:
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((address, port))
    except OSError as error:
        return error.errno == errno.EADDRINUSE
    return False


def bson(document: dict[str, Any]) -> bytes:
    body = b""
    for name, value in document.items():
        if isinstance(value, str):
            kind, data = 2, struct.pack("<i", len(value.encode()) + 1) + value.encode() + b"\0"
        elif isinstance(value, int):
            kind, data = 16, struct.pack("<i", value)
        elif isinstance(value, list):
            kind, data = 4, bson({str(index): each for index, each in enumerate(value)})
        else:
            kind, data = 3, bson(value)
        body += bytes([kind]) + name.encode() + b"\0" + data
    return struct.pack("<i", len(body) + 5) + body + b"\0"


def relay(port: int, folder: Path) -> None:
    """Forks a process that forwards each TCP connection on the port to the Unix socket in `folder`."""

    def pump(source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    with socket.create_server((HOST, port)) as listener:
        if os.fork():
            return
        os.chdir(folder)
        for descriptor in set(range(64)) - {listener.fileno()}:  # among them is the lock on the server's log
            with suppress(OSError):
                os.close(descriptor)
        while True:
            outer, inner = listener.accept()[0], socket.socket(socket.AF_UNIX)
            outer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            inner.connect_ex("socket")
            for ends in ((outer, inner), (inner, outer)):
                threading.Thread(target=pump, args=ends).start()


def listed() -> list[dict[str, Any]]:
    return list(json.loads((HERE / "servers.json").read_text()))


def main(verb: str) -> None:
    families = {"postgres": Postgres, "mysql": MySql, "redis": Redis, "mongodb": MongoDb, "memcached": Memcached}
    servers = [families[each["family"]](each) for each in listed()]
    steps = {
        "make": ("create", "launch", "wait", "fill", "stop"),
        "start": ("launch", "link_clients", "wait", "restore_settings"),
        "stop": ("keep_settings", "stop"),
    }
    for step in steps[verb]:
        for server in servers:
            getattr(server, step)()


if __name__ == "__main__":
    main(sys.argv[1])
