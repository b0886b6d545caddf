"""Real servers, started for each run."""

import shlex
import shutil
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from prj_core.errors import Misconfigured, TestsDeferred
from prj_core.languages.behaviour import ToolCall
from prj_core.model.recipes import Recipe, Runner, Service
from prj_core.testing.requests import Origin, RunRequest
from support import tools
from support.environments import outcome, python_project, review, review_of, strangers_pull, use_container
from support.installs import message

SERVERS = (tools.TOOLS / "servers").resolve()
WORKFLOW = """\
on: pull_request
jobs:
  test:
    runs-on: ubuntu-latest
    env: {LANG: en_US.UTF-8, URL: "postgresql://app:secret@db:5433/shop", GREETING: hello}
    services:
      db:
        image: postgres:16
        env: {POSTGRES_USER: app, POSTGRES_PASSWORD: secret, POSTGRES_DB: shop}
        ports: ["5433:5432"]
    steps:
      - run: docker compose up -d
      - run: pip install -e .
      - run: psql "$URL" -f schema.sql
      - run: redis-cli -a hush incr runs
      - run: pytest
"""
COMPOSE = "services:\n  kv: {image: redis, command: redis-server --requirepass hush}\n  mail: {image: mailpit}\n"
TESTS = """\
import locale, os
from subprocess import getoutput

import calc


def test_stores():
    sql = f"insert into sums values ({calc.add(2, 3)}); select sum(n) from sums"
    assert getoutput(f'psql "$URL" -qAtc "{sql}"') == "5"


def test_counts():
    assert getoutput("redis-cli --no-auth-warning -a hush incr runs") == "2"


def test_needs_the_password():
    assert "authentication failed" in getoutput("psql postgresql://app:wrong@localhost:5433/shop")


def test_surroundings():
    assert (locale.setlocale(locale.LC_ALL, ""), os.environ["GREETING"]) == ("en_US.UTF-8", "it's $me")
"""
EDIT = {"src/calc/__init__.py": "def add(a, b):\n    return b + a\n"}


@pytest.fixture
def servers():
    tools.need_bubblewrap()
    return {"sandbox_paths": [str(SERVERS if SERVERS.exists() else tools.missing("the servers"))]}


def builds(bench):
    return [each for each in bench.log("environment") if each["key"].startswith("base")]


def run_with(bench, service, *steps):
    """Runs the steps on the base, as one run."""
    with bench.context() as ctx:
        return run_in(ctx, base_of(ctx), (service,), *steps)


def base_of(ctx):
    ctx.mirror.fetch(["refs/heads/main"])
    return ctx.mirror.git("rev-parse", "main")


def run_in(ctx, base, services, *steps):
    command = " && ".join(steps)
    recipe = Recipe("make", "custom", command, steps=steps, services=services, needs_no_environment=True)
    return ctx.suites.run(RunRequest(base, Runner("custom", command, base, recipe), Origin(is_trusted=True)))


@pytest.mark.parametrize("is_in_a_container", [False, True])
def test_each_run_gets_the_bases_services_with_clean_data(make_project, servers, is_in_a_container):
    files = {".github/workflows/ci.yml": WORKFLOW, "compose.yml": COMPOSE, "schema.sql": "create table sums (n int);"}
    if is_in_a_container:
        files[".github/workflows/ci.yml"] = WORKFLOW.replace("@db:", "@localhost:")
    bench = make_project(
        python_project() | files | {"tests/test_calc.py": TESTS}, test_env=["GREETING=it's $me"], **servers
    )
    if is_in_a_container:
        use_container(bench, SERVERS)
    edits_the_services = {"compose.yml": COMPOSE.replace("hush", "other")}

    harmless = review_of(bench, EDIT | edits_the_services)

    assert (outcome(bench, harmless), harmless["tests"]["passed"]) == (("pass", ""), 4)
    assert harmless["suites"][0]["left_out"] == ["mail (a service)"]
    assert "postgres:16 on port 5433, redis on port 6379" in message(bench.prj("doctor", "--json"), "recipe")


def test_a_server_that_nothing_declares_is_found_from_the_errors_with_one_build(make_project, servers):
    tests = """import calc, subprocess
def test_it():
    said = subprocess.getoutput("psql postgresql://shop:any@localhost/orders -Atc 'select 5'")
    assert said == str(calc.add(2, 3)), said
"""
    bench = make_project(python_project() | {"tests/test_calc.py": tests}, **servers)
    assert outcome(bench, review_of(bench, EDIT)) == ("pass", "")
    assert len(builds(bench)) == 1


def test_tests_that_wait_for_a_server_are_stopped_early_and_slow_ones_are_not(make_project, servers, monkeypatch):
    monkeypatch.setattr("prj_core.testing.runner_choice._FIRST_LOOK_SECONDS", 4)
    waiting = """import calc, socket, time
def test_connects():
    try:
        socket.create_connection(("localhost", 6379))
    except OSError as error:
        raise AssertionError(f"localhost:6379: {error}")
def test_waits():
    while socket.socket().connect_ex(("localhost", 6379)):
        time.sleep(0.1)
"""
    slow = "import calc, time\ndef test_a(): pass\ndef test_b(): time.sleep(5)\n"
    cannot_start = {".github/workflows/ci.yml": "on: push\njobs: {test: {steps: [run: pip install ., run: task test]}}"}
    for tests, files in ((waiting, {}), (slow, {}), (waiting, cannot_start)):
        project = python_project(more='[tool.calc]\nstore = "redis"\n')
        bench = make_project(project | files | {"tests/test_calc.py": tests}, **servers)
        fields = review_of(bench, EDIT)
        assert (outcome(bench, fields), fields["tests"]["passed"]) == (("pass", ""), 2)
        runs = [run for run in bench.log("suite") if run["scope"] == "full" and "pytest" in run["command"]]
        assert [run["passed"] == 2 for run in runs] == [False, True, True]


def test_a_server_that_will_not_start_is_the_operators_alert(make_project, tmp_path):
    (program := tmp_path / "redis/bin/redis-server").parent.mkdir(parents=True)
    program.write_text('#!/bin/sh\n[ "$1" = --version ] && echo 99.0.0 || { echo "out of luck"; exit 1; }\n')
    program.chmod(0o755)
    bench = make_project(python_project(), services=["redis:99"], sandbox_paths=[str(tmp_path / "redis")])
    pull = strangers_pull(bench, EDIT)

    bench.drain(troubled=True)

    (alert,) = (each["message"] for each in bench.state()["alerts"].values() if "will not start" in each["message"])
    log = alert.partition("Its log is ")[2].partition(". ")[0]
    assert "redis:99" in alert and "out of luck" in (bench.root / log).read_text()
    assert (bench.verdict(pull), len(builds(bench))) == (None, 1)


def test_a_server_that_cannot_be_had_is_named_after_one_build(make_project):
    if shutil.which("mongod"):
        pytest.skip("this machine has MongoDB")
    tests = "import pytest\ndef test_a(): pass\ndef test_b(): pytest.skip('needs MongoDB')\n"
    files = {
        "tests/test_calc.py": tests,
        "requirements-dev.txt": "helper\npytest\n",
        "requirements-test.txt": "pytest\n",
    }
    bench = make_project(python_project() | files)
    fields = review(bench, strangers_pull(bench, EDIT))
    assert fields["tests_status"] == "unknown" and fields["suites"][0]["left_out"][0].startswith("mongodb")
    assert len(builds(bench)) == 1


def test_configured_services_need_no_recipe(make_bench, servers):
    url = "postgresql://me:pw@localhost:6543/mine"
    bench = make_bench(setup_command=":", services=["postgres"], test_env=[f"URL={url}"], **servers)
    with bench.context() as ctx:
        runner = Runner("custom", "true", base := base_of(ctx))
        command = 'psql "$URL" -Atc "select current_user, current_database()"'
        assert "me|mine" in ctx.suites.run(RunRequest(base, runner, Origin(is_trusted=True), command=command)).output
        probe, linter = (ToolCall(command, is_a_check=each) for each in (False, True))
        assert [ctx.suites.run_tool(RunRequest.of_base(runner), each, "tool").ok for each in (probe, linter)] == [
            True,
            False,
        ]
    bench.configure(sandbox="env")
    with bench.context() as ctx, pytest.raises(Misconfigured, match=r"prj_services.*{cache}.*prj_sandbox"):
        ctx.suites.run(RunRequest.of_base(runner))


def test_a_run_that_wrecks_its_own_server_is_not_tested_and_raises_no_alert(make_bench, servers):
    wreck = 'redis-cli shutdown nosave; rm -r "$PRJ_CACHE"/prj-services/6379/data'
    assert "did not start" in run_with(make_bench(**servers), Service("redis"), wreck, "redis-cli ping").not_tested


def test_mysql_and_memcached_keep_their_data_from_step_to_step(make_bench, servers):
    bench = make_bench(**servers)
    mysql = Service("mysql", user="u", password="it's", database="d", root_password="r")
    fill = """mysql -h127.0.0.1 -uu "-pit's" d -e 'create table t (n int); insert into t values (41)'"""
    assert (
        "42"
        in run_with(bench, mysql, fill, "mysql -S /run/mysqld/mysqld.sock -uroot -pr d -e 'select n + 1 from t'").output
    )

    Path("/usr/bin/memcached").exists() or tools.missing("memcached")
    talk = "import socket, sys; s = socket.create_connection(('localhost', 11211)); s.send(sys.argv[1].encode()); print(s.recv(99))"
    steps = (shlex.join([sys.executable, "-c", talk, line]) for line in ("set k 0 0 2\r\n41\r\n", "incr k 1\r\n"))
    assert "b'42" in run_with(bench, Service("memcached"), *steps).output


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_jobs_do_not_collide_with_each_other_or_the_host(make_bench, servers, sandbox):
    bench = make_bench(sandbox=sandbox, **servers)
    with socket.create_server(("127.0.0.1", 0)) as ours, bench.context() as ctx, ThreadPoolExecutor() as pool:
        base, port = base_of(ctx), ours.getsockname()[1]
        service = Service("postgres", "16", port)
        create = f"psql -h localhost -p {port} -U postgres -c 'create table t ()' -c 'select pg_sleep(0.5)' -v ON_ERROR_STOP=1"
        if sandbox == "none":
            with pytest.raises(TestsDeferred, match=f"port {port}"):
                run_in(ctx, base, (service,), create)
            ours.close()
        # Each has a context of its own, as a job does, and more slots than one.
        with bench.context() as first, bench.context() as second:
            for each in (first, second):
                each.suites._slots = 2
            runs = [pool.submit(run_in, each, base, (service,), f"{create} # {id(each)}") for each in (first, second)]
            assert ["CREATE TABLE" in each.result().output for each in runs] == [True, True]
    socket.create_server(("127.0.0.1", port)).close()  # no server is left on it


def test_mongodb_starts_with_its_user_and_replica_set(make_bench, servers):
    mongodb = (tools.TOOLS / "mongodb").resolve()
    bench = make_bench(sandbox_paths=[str(mongodb if mongodb.exists() else tools.missing("MongoDB"))])
    # The wire protocol's OP_MSG, since MongoDB comes without a client.
    ask = """import socket, struct, sys
field = b"\\x10%s\\0\\1\\0\\0\\0\\x02$db\\0\\6\\0\\0\\0admin\\0\\0" % sys.argv[1].encode()
body = bytes(5) + struct.pack("<i", 4 + len(field)) + field
(line := socket.create_connection(("localhost", 27017))).sendall(struct.pack("<4i", 16 + len(body), 1, 0, 2013) + body)
print(line.recv(9999))"""
    step = " && ".join(shlex.join([sys.executable, "-c", ask, command]) for command in ("hello", "usersInfo"))
    said = run_with(bench, Service("mongodb", "8.0", user="shopper", password="pw", replica_set="tills"), step).output
    assert "tills" in said and "admin.shopper" in said


def test_a_setting_that_a_step_gives_a_server_holds_in_the_next_steps(make_bench, servers):
    bench = make_bench(**servers)
    mysql = "mysql -h127.0.0.1 -uroot -pr -Ne "
    steps = ["\"set global time_zone = '+02:00', global max_connections = 77\"", "'set global local_infile = on'"]
    steps.append("'select concat_ws(0x2f, @@time_zone, @@max_connections, @@local_infile)'")
    said = run_with(bench, Service("mysql", root_password="r"), *(mysql + step for step in steps)).output
    assert "+02:00/77/1" in said

    redis = 'redis-cli -a "it\'s so" config '
    steps = [redis + "set maxmemory-policy allkeys-lru", redis + "get maxmemory-policy"]
    assert "allkeys-lru" in run_with(bench, Service("redis", password="it's so"), *steps).output


def test_redis_runs_as_a_cluster_and_as_a_sentinel(make_bench, servers):
    services = (
        Service("redis", port=26379, password="watch", replica_set="shop"),
        Service("redis", port=7000, is_cluster=True),
        Service("redis", port=6380, password="hush"),
    )
    master = "redis-cli -p 26379 -a watch sentinel master shop | grep -A1 -x 'port\\|flags' | xargs"
    steps = ("redis-cli -p 7000 set k 41", f"redis-cli -p 7000 incr k; redis-cli -p 7000 cluster info; {master}")
    with make_bench(**servers).context() as ctx:
        said = run_in(ctx, base_of(ctx), services, *steps).output
    assert "42\n" in said and "cluster_state:ok" in said and "port 6380 -- flags master" in said


def test_a_slow_suite_whose_project_names_no_server_is_not_stopped_early(make_project, monkeypatch):
    monkeypatch.setattr("prj_core.testing.runner_choice._FIRST_LOOK_SECONDS", 1)
    bench = make_project(
        python_project() | {"tests/test_calc.py": "import calc, time\ndef test_a(): time.sleep(1.1)\n"}
    )
    assert outcome(bench, review_of(bench, EDIT)) == ("pass", "")
    assert [run["passed"] for run in bench.log("suite") if run["scope"] == "full"] == [1, 1]
