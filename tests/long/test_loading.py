"""A changed file must parse and load, whether or not a test uses it."""

import json

from support import tools
from support.reviews import PASSES, WITHHELD, Reviewed, fields_of, review_changes
from support.shop import JS, NODE_HEAD, SHOP_PROJECT, js_test

BLOCKED = Reviewed("pass", ["does-not-load"])


def test_python(make_bench):
    project = {"untested.py": "RATE = 1\n", "gui/__init__.py": "", "gui/window.py": "import no_toolkit\n"}
    bench = make_bench(project=SHOP_PROJECT | project | {"requirements-extra.txt": "redis\n"})
    broken = [
        {"new.py": "from shop import totals\n"},
        {"untested.py": "RATE = (\n"},
        {"untested.py": "import nowhere\n"},
        {"scripts/release.py": "def main(:\n"},
        {"deep/er/new.py": "VALUE = undefined\n"},
    ]
    harmless = [
        {"gui/dialog.py": "import no_toolkit\n"},
        {"backend.py": "import redis\n"},
        {"windows.py": "import winreg\n"},
        {"script.py": "import os\nimport sys\n\nprint(sys.argv[1], os.environ['TOKEN'])\n"},
    ]
    assert review_changes(bench, *broken, *harmless) == [BLOCKED] * 5 + [PASSES] * 4
    found = fields_of(bench, 1)["findings"][0]
    assert (found["file"], found["line"]) == ("new.py", 1) and "ImportError" in found["claim"]


def test_javascript(make_bench):
    tools.need("node")
    project = {"shop.js": JS, "package.json": json.dumps({"scripts": {"test": "node --test"}})}
    project |= {"test/a.test.js": NODE_HEAD + js_test("adds"), "other.js": "function a() {\n  return 1;\n}\n"}
    bench = make_bench(project=project)
    broken = [{"new.js": 'require("./nowhere");\n'}, {"other.js": "function a() {\n  return 1;\n"}]
    harmless = [{"page.js": "window.ready = true;\n"}, {"view.js": "exports.view = () => <p>Hello</p>;\n"}]
    unconfirmed = {"typed.ts": "export const a: = ;\n"}
    assert review_changes(bench, *broken, *harmless, unconfirmed) == [BLOCKED] * 2 + [PASSES] * 2 + [WITHHELD]
