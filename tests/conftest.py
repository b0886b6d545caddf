import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

sys.path[:0] = [str(path) for path in sorted(Path(__file__).parents[1].glob("skills/*/scripts"))]
pytest.register_assert_rewrite("support")

from support.bench import open_bench  # noqa: E402


@pytest.fixture
def make_bench(tmp_path):
    """For a test that needs another project, another host, or several worlds."""
    with ExitStack() as stack:
        benches = []

        def make(**options):
            benches.append(stack.enter_context(open_bench(tmp_path / str(len(benches)), **options)))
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
