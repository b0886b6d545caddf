"""The kinds of server that we can start for a project's tests."""

from __future__ import annotations

from typing import NamedTuple


class Kind(NamedTuple):
    family: str  # kinds of one family can stand in for each other
    port: int
    program: str
    packages: tuple[str, ...]  # on conda-forge
    names: str  # matches what images, actions, packages and URLs call it


KINDS = {
    "postgres": Kind(
        "postgres", 5432, "postgres", ("postgresql", "tzdata"), "postgres(?:ql)?|postgis|pgvector|timescaledb"
    ),
    "mysql": Kind("mysql", 3306, "mysqld", ("mysql-server", "mysql-client"), "mysql[2d]?|percona"),
    "mariadb": Kind("mysql", 3306, "mariadbd", ("mariadb-server",), "mariadb"),
    "redis": Kind("redis", 6379, "redis-server", ("redis-server",), "redis"),
    "valkey": Kind("redis", 6379, "valkey-server", ("valkey-server",), "valkey"),
    "mongodb": Kind("mongodb", 27017, "mongod", ("mongodb",), "mongo(?:db?)?"),
    "memcached": Kind("memcached", 11211, "memcached", ("memcached",), "memcached?"),
}
# PostgreSQL extensions: the name of the image and package -> the name in SQL.
EXTENSIONS = {"postgis": "postgis", "pgvector": "vector"}
