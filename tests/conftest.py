import gc
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

sys.path[:0] = [str(path) for path in sorted(Path(__file__).parents[1].glob("skills/*/scripts"))]
pytest.register_assert_rewrite("support")

from prj_core.policy import blame  # noqa: E402
from prj_core.sandbox import caps  # noqa: E402
from prj_core.testing import batches  # noqa: E402, F401 (it must read the counts before a test lowers them)
from support import tools  # noqa: E402
from support.bench import open_bench  # noqa: E402
from support.environments import with_helper  # noqa: E402
from support.registry import serve_registry  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--real-processes", action="store_true", help="start run.py and gh in every story")


def pytest_configure(config):
    config.addinivalue_line("markers", "real_processes: starts run.py and gh, in a story that would run in process")
    config.addinivalue_line("markers", "every_rerun: blames a PR only after as many runs as the product makes")
    config.addinivalue_line(
        "markers", "on_disk: is about reused worktrees or the disk, so its files are never in memory"
    )


def pytest_collection_finish():
    """Otherwise each full collection of garbage walks every test's objects."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture
def tmp_path(tmp_path, request):
    """CI keeps the slow tests' files in memory, which saves a sixth of their time."""
    if request.node.get_closest_marker("on_disk") or request.path.parent.name == "faults":
        with TemporaryDirectory(prefix="prj-test-") as name:
            yield Path(name).resolve()
    else:
        yield tmp_path


@pytest.fixture
def make_bench(tmp_path, request, monkeypatch):
    """For a test that needs another project, another host, or several worlds."""
    folder = request.path.parent.name
    is_a_story = folder in ("scenarios", "long") or "make_project" in request.fixturenames
    is_quick = is_a_story and not request.config.getoption("--real-processes")
    in_process = is_quick and not request.node.get_closest_marker("real_processes")
    if not (request.node.get_closest_marker("every_rerun") or request.config.getoption("--real-processes")):
        # Blame takes eleven runs, to rule out chance. Where nothing fails by chance, four show the same.
        for count in ("HEAD_RUNS", "BASE_RUNS", "RUNS_IF_NEW"):
            monkeypatch.setattr(blame, count, 2)
    if request.path.stem not in ("test_caps", "test_disk_filler"):  # no other run comes near a cap
        monkeypatch.setattr(caps, "_WAIT_PER_SECOND_SPENT", 2000)
    with ExitStack() as stack:
        benches = []

        def make(in_process=in_process, **options):
            benches.append(
                stack.enter_context(open_bench(tmp_path / str(len(benches)), in_process=in_process, **options))
            )
            return benches[-1]

        yield make
        for each in benches:
            each.check_invariants()


@pytest.fixture
def bench(make_bench):
    return make_bench()


@pytest.fixture
def github(bench):
    return bench.github


@pytest.fixture
def registry():
    with serve_registry() as served:
        with_helper(served)
        yield served


@pytest.fixture
def make_project(make_bench, registry):
    """A bench whose package managers are pointed at the stand-in registry."""
    tools.need_bubblewrap()

    def make(files, **settings):
        bench = make_bench(project=files, **settings)
        registry.attach(bench)
        return bench

    return make
