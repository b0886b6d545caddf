"""Which services a project's files, its settings and its errors ask for."""

import pytest

from prj_core.config import Config, build_config
from prj_core.config.layers import Setting
from prj_core.config.values import repo, services, variables
from prj_core.environments.missing_services import with_what_is_missing
from prj_core.errors import Misconfigured
from prj_core.formats.source import Source
from prj_core.languages.runners import recipes
from prj_core.languages.services import as_configured, in_compose_files
from prj_core.model.recipes import Service
from prj_core.model.results import SuiteResult
from prj_core.sandbox import macos
from prj_core.sandbox.worktree import Worktree
from prj_core.testing.cache import setup_digest
from support.environments import python_project

COMPOSE = {
    "compose.yml": """
services:
  db:
    image: postgres:${PG:-17}-alpine
    environment: ["POSTGRES_PASSWORD=${SECRET:?unset}", POSTGRES_DB]
    volumes: [./init:/docker-entrypoint-initdb.d:ro]
  cache: {image: valkey/valkey:8, command: [valkey-server, --requirepass, hush]}
  mail: {image: axllent/mailpit, depends_on: {cache: {condition: service_started}}}
  admin: {image: mongo-express}
  search: {image: mongo, profiles: [all]}
""",
    "compose.override.yml": "services:\n  db:\n    ports: [{target: 5432, published: 5433}]\n",
    ".env": "WORD=pass # a comment\nSECRET=${WORD}word\nPOSTGRES_DB='app'\n",
    "init/1.sql": "CREATE TABLE one ();",
}
DB = Service("postgres", "17", 5433, "", "password", "app", ("db",), scripts=("CREATE TABLE one ();",))
CACHE = Service("valkey", "8", 6379, password="hush", hosts=("cache",))


def source_of(files):
    return Source.of_texts(files, files.get)


def recipe_of(job="", steps=(), files=None):
    listed = "".join(f"      - {step}\n" for step in (*steps, "run: pip install -e .", "run: pytest"))
    workflow = f"on: pull_request\njobs:\n  test:\n    runs-on: ubuntu-latest\n    {job}\n    steps:\n{listed}"
    return recipes(source_of(python_project() | {".github/workflows/ci.yml": workflow} | (files or {})))[0]


@pytest.mark.parametrize(
    ("container", "expected"),
    [
        (
            "{image: 'postgis/postgis:16-3.4', env: {POSTGRES_USER: u, POSTGRES_PASSWORD: p}, ports: ['5433:5432']}",
            Service("postgres", "16", 5433, "u", "p", hosts=("s",), extensions=("postgis",)),
        ),
        (
            "{image: 'pgvector/pgvector:0.8.0-pg17', ports: [5432/tcp]}",
            Service("postgres", "17", 5432, hosts=("s",), extensions=("pgvector",)),
        ),
        (
            "{image: 'bitnami/mysql:8.0', env: {MYSQL_ROOT_PASSWORD: r, MYSQL_USER: u, MYSQL_PASSWORD: p, MYSQL_DATABASE: d}}",
            Service("mysql", "8.0", 3306, "u", "p", "d", ("s",), root_password="r"),
        ),
        (
            "{image: 'mongo@sha256:12', env: {MONGO_INITDB_ROOT_USERNAME: u, MONGO_INITDB_ROOT_PASSWORD: p}}",
            Service("mongodb", "", 27017, "u", "p", hosts=("s",)),
        ),
        ("{image: mysql, env: {MYSQL_ALLOW_EMPTY_PASSWORD: yes}}", Service("mysql", "", 3306, hosts=("s",))),
        (
            "{image: bitnami/redis-sentinel, env: {REDIS_MASTER_SET: m, REDIS_SENTINEL_PASSWORD: p, REDIS_MASTER_PASSWORD: q}}",
            Service("redis", "", 26379, password="p", hosts=("s",), replica_set="m"),
        ),
        (
            "{image: 'grokzen/redis-cluster:7.0.10', ports: ['7000-7005:7000-7005']}",
            Service("redis", "7.0", 7000, hosts=("s",), is_cluster=True),
        ),
        ("{image: redis, env: {REDIS_MASTER_SET: m}}", Service("redis", "", 6379, hosts=("s",))),
        ("{image: 'memcached:1.6-alpine', ports: ['99999:11211']}", Service("memcached", "1.6", hosts=("s",))),
    ],
)
def test_a_jobs_services(container, expected):
    assert recipe_of(f"services: {{s: {container}}}").services == (expected,)


@pytest.mark.parametrize(("image", "version"), [("example.org/someone/postgres-ssl:17", "17"), ("lookalike:2.1", "")])
def test_a_service_that_is_named_for_a_server_gets_it_whatever_its_image(image, version):
    services = f"{{postgres: {{image: '{image}'}}, admin: {{image: postgres-viewer}}}}"
    recipe = recipe_of(f"services: {services}")
    assert recipe.services == (Service("postgres", version, 5432, hosts=("postgres",)),)
    assert recipe.left_out == ("admin (a service)",)


def test_a_job_in_a_container_reaches_a_service_by_name_and_one_that_we_lack_is_named():
    recipe = recipe_of(
        "container: python\n    services: {kv: {image: redis, ports: ['7000:6379']}, es: {image: elasticsearch}}"
    )
    assert recipe.services == (Service("redis", port=6379, hosts=("kv",)),)
    assert recipe.left_out == ("es (a service)",)


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("run: sudo systemctl start mysql.service", Service("mysql", root_password="root")),
        ("run: sudo service postgresql start", Service("postgres", takes_any_login=True)),
        ("run: redis-server --port 6380 --daemonize yes", Service("redis", port=6380)),
        (
            "run: docker run --rm -d --name=pg -e POSTGRES_PASSWORD=p -p 127.0.0.1:5544:5432 postgres:9.6",
            Service("postgres", "9.6", 5544, password="p", hosts=("pg",)),
        ),
        (
            "{uses: supercharge/mongodb-github-action@1, with: {mongodb-version: '7.0', mongodb-replica-set: rs}}",
            Service("mongodb", "7.0", replica_set="rs"),
        ),
        ("{name: Start MongoDB, uses: someone/tools@1, with: {version: '8.0'}}", Service("mongodb", "8.0")),
        ("run: make up", CACHE),
        ("run: bash start.sh", Service("mongodb")),
    ],
)
def test_a_step_that_starts_one_is_not_left_out(step, expected):
    scripts = {"Makefile": "up:\n\tdocker-compose up -d cache\n", "start.sh": 'redis-server -v\nmongod "$@"\n'}
    recipe = recipe_of(steps=[step, "run: sleep 5"], files=COMPOSE | scripts)
    assert (recipe.services, recipe.left_out) == ((expected,), ())


@pytest.mark.parametrize("name", ["Install Redis dependencies", "Upload the MySQL logs", "Stop PostgreSQL"])
def test_an_action_whose_title_only_mentions_a_server_starts_none(name):
    assert recipe_of(steps=[f"{{name: {name}, uses: someone/tools@1}}"]).services == ()


def test_compose_files_are_merged_and_filled_in():
    steps = ["run: docker compose down -v", "run: docker compose up -d --wait db mail"]
    recipe = recipe_of(steps=[*steps, "run: docker compose exec -T db createdb other"], files=COMPOSE)
    assert (recipe.services, recipe.left_out) == ((DB, CACHE), ("mail (a service)",))
    assert recipe.prepare == ("PGUSER=postgres createdb other",)
    assert in_compose_files(source_of(COMPOSE), "backend") == (DB, CACHE)
    assert recipe_of(files=COMPOSE).services == ()


def guessed(port, kind):
    return Service(kind, port=port, takes_any_login=True)


@pytest.mark.parametrize(
    ("status", "message", "declared", "expected"),
    [
        ("failed", "connect ECONNREFUSED 127.0.0.1:27017", (), [guessed(27017, "mongodb")]),
        (
            "failed",
            "redis.ConnectionError: connecting to localhost:6400. Connection refused",
            (),
            [guessed(6400, "redis")],
        ),
        ("failed", "Can't connect to local MySQL server through socket '/tmp/mysql.sock'", (), [guessed(0, "mysql")]),
        ("skipped", "Need a postgres instance", (DB, CACHE), [DB]),
        ("failed", "ConnectionRefusedError: [Errno 111] Connection refused", (DB, CACHE), [DB, CACHE]),
        ("failed", 'could not translate host name "db"', (DB,), [DB]),
        ("failed", "The plugin 'redis' did not start in time", (DB, CACHE), [CACHE]),
        ("failed", "Timeout of 2000ms exceeded", (DB, CACHE), []),
        ("skipped", "could not import 'redis'", (DB, CACHE), []),
        ("failed", "assert redis_url() == 'localhost:6379'", (DB, CACHE), []),
        ("failed", "Connection refused: localhost:9200", (), []),
    ],
)
def test_what_the_tests_went_without(status, message, declared, expected):
    result = SuiteResult("", tests={"t": status}, messages={"t": message})
    assert with_what_is_missing((), result, lambda: declared) == tuple(expected)


def test_settings_replace_the_list_and_keep_a_login_that_they_do_not_give():
    def configured(names, *env):
        return as_configured([DB, CACHE], Config(repo("a/b"), services=services(names), test_env=variables(list(env))))

    assert configured([]) == ()
    assert configured("redis:7") == (Service("redis", "7", 6379, password="hush", hosts=("cache",)),)
    (own,) = configured(["postgresql:16"], "URL=postgresql+psycopg://u:p%40@pg:6000/d?sslmode=disable")
    assert (own.version, own.user, own.password, own.port, own.database) == ("16", "u", "p@", 6000, "d")
    assert own.hosts == ("db", "pg")
    assert configured(["mysql"], "MYSQL_DATABASE=d", "OTHER_USER=x") == (
        Service("mysql", database="d", takes_any_login=True),
    )
    assert variables("A=1,2, B=x=y") == (("A", "1,2"), ("B", "x=y"))
    plain = Config(repo("a/b"))
    assert len(set(map(setup_digest, [plain, plain._replace(services=()), plain._replace(test_env=(("A", ""),))]))) == 3


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("prj_services", ["oracle:19"], '"oracle" is no service'),
        ("prj_services", ["postgres:new"], '"new" is no version'),
        ("prj_services", ["mysql", "mariadb"], "share a port"),
        ("prj_services", 5, "expected a list"),
        ("prj_test_env", ["DEBUG"], '"DEBUG" is not'),
        ("prj_test_env", ["A=1", "a;b=hunter2"], "item 2 is not"),
    ],
)
def test_a_bad_setting_names_its_key_and_cause(key, value, cause):
    with pytest.raises(Misconfigured, match=f"{key}.*{cause}") as error:
        build_config([Setting(key=key, value=value, file="config.toml")])
    assert "hunter2" not in str(error.value)


def test_the_macos_profile_denies_the_hosts_ports_but_not_the_runs_own(tmp_path, monkeypatch):
    monkeypatch.setattr(macos, "listening_ports", lambda: {8080})
    rules = macos.macos_profile(Worktree(tmp_path, services=(CACHE,)), (), [], network=False).splitlines()
    denied = "".join(rule for rule in rules if rule.startswith("(deny network-outbound"))
    assert [f":{port}" in denied for port in (8080, 5432, 6379)] == [True, True, False]
    (sockets,) = (rule for rule in rules if "network-outbound (subpath" in rule)
    assert sockets.count("subpath") == sockets.count(str(tmp_path.resolve())) == 4
