import re

import pytest

from prj_core.formats.source import Source
from prj_core.git.diffs import FileDiff, Hunk
from prj_core.languages.api import Break, Harm, Sides
from prj_core.languages.node import api as node
from prj_core.languages.python import api as python
from prj_core.review.aims import Aims
from prj_core.review.api_breaks import as_findings


def found(reader, base, changes, title=""):
    head = {path: text for path, text in (base | changes).items() if text is not None}

    def mentioning(words):
        return [path for path, text in head.items() if set(re.findall(r"\w+", text) + text.split()) & set(words)]

    sides = Sides(Source.of_texts(base, base.get), Source.of_texts(head, head.get), list(changes), mentioning)
    return as_findings(reader.find_breaks(sides), [], Aims(title, title))


def said(reader, base, changes):
    return [each.claim.replace("`", "") for each in found(reader, base, changes)]


F, K = "def f(a, b=1): ...\n", "class K:\n    def m(self, a): ...\n"
SIZED = "class K:\n    def __init__(self):\n        self.size = 1\n"
PROPERTY = "class K:\n    @property\n    def size(self): ...\n"
MUST_BE_CALLED = "m.K.size is now a method, and must be called."
RECORD = "from dataclasses import dataclass\n@dataclass\nclass D:\n    a: int\n"
DERIVED = "@dataclass\nclass E(D):\n    b: int\n"
TUPLE = "import typing\nclass T(typing.NamedTuple):\n    a: int\n"
DIAMONDS = "class C0(D): ...\nclass C1(C0): ...\n" + "".join(
    f"class C{n + 2}(C{n + 1}, C{n}): ...\n" for n in range(60)
)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (F, "", "m.f is gone."),
        (F, "def f(a): ...", "m.f() no longer takes b."),
        (F, "def f(a, c=1): ...", "m.f() no longer takes b; c is in its place."),
        (F, "def f(a, b): ...", "m.f() now requires b."),
        (F, "def f(a, *, b=1): ...", "m.f() now takes b only by keyword."),
        (F, "def f(a, /, b=1): ...", "m.f() now takes a only by position."),
        (F, "def f(a, c=0, b=1): ...", "m.f() now takes b as argument 3, not 2."),
        (K, "class K(dict): ...", "m.K.m is gone."),
        (K, K + "    def __init__(self, x): ...", "m.K() now requires x."),
        ("__all__ = ['f']\n" + F, "__all__ = []\n" + F, "m.f is no longer in __all__."),
        (F, None, "The module m is gone."),
        (SIZED, SIZED.replace("self.size", "self.length"), "m.K.size is gone."),
        (SIZED, SIZED.replace("self.size", "self.size, _"), ""),
        (SIZED, SIZED.replace("self.size", "self._size") + "    @property\n    def size(self): ...", ""),
        (SIZED, SIZED.replace("self.size", "self._size") + "    def size(self): ...", MUST_BE_CALLED),
        (PROPERTY, PROPERTY.replace("    @property\n", ""), MUST_BE_CALLED),
        (
            PROPERTY + "    @size.setter\n    def size(self, n): ...",
            PROPERTY.replace("    @property\n", ""),
            MUST_BE_CALLED,
        ),
        (PROPERTY.replace("    @property\n", ""), PROPERTY, "m.K.size is no longer a method, and cannot be called."),
        (PROPERTY, PROPERTY.replace("property", "lazy"), ""),
        ("class E(ValueError): ...", "class E(Exception): ...", "m.E is no longer a subclass of ValueError."),
        (K + "class L(K): ...", K + "class L: ...", "m.L is no longer a subclass of K."),
        ("import x\nclass L(x.Base): ...", "class L: ...", "m.L is no longer a subclass of Base."),
        ("class E(ValueError): ...", "class E(UnicodeError): ...", ""),
        (K + "class L(K): ...", K + "class M(K): ...\nclass L(M): ...", ""),
        (K + "class L(K): ...", K.replace("K", "N") + "K = N\nclass L(N): ...", ""),
        ("class L(object): ...", "class L: ...", ""),
        ("@retry(3)\n" + F, "@retry(4)\ndef f(a): ...", "m.f() no longer takes b."),
        ("@renamed()\n" + F, "@renamed('b')\ndef f(a, c=1): ...", ""),
        (RECORD, RECORD + "    b: int\n", "m.D() now requires b."),
        (RECORD, RECORD + "    b: int = 0\n", ""),
        (RECORD + DERIVED, RECORD + DERIVED + "    c: int\n", "m.E() now requires c."),
        (RECORD + DERIVED, RECORD + DERIVED + "    a: int\n", ""),
        (TUPLE, TUPLE + "    b: int\n", "m.T() now requires b."),
        (F, "def g(a): ...\nf = g", "m.f() no longer takes b."),
        ("def f(a, /): ...", "def f(b, /): ...", ""),
        ("def f(*args): ...", "def f(*items): ...", ""),
        ("def f(**more): ...", "def f(): ...", "m.f() no longer takes extra keywords."),
        (K, K.replace("self", "this"), ""),
        (F, "def f(a, b=2) -> int: ...", ""),
        ("X = 1", "X = 2", ""),
        ("X = 1", "X, _ = 1, 2", ""),
        pytest.param(RECORD, RECORD + DIAMONDS, "", id="diamonds"),
        (F, "def f(a, b=1, c=2): ...", ""),
        (F, "def f(a, **more): ...", ""),
        (F, "from elsewhere import f", ""),
        (F, "from elsewhere import *", ""),
        (F, "def __getattr__(name): ...", ""),
        (F, "@renamed('b')\ndef f(a, c=1): ...", ""),
        (F, "@overload\ndef f(a): ...\n" + F, ""),
        (F, f"if WINDOWS:\n    {F}else:\n    def f(a): ...", ""),
        (F, "def f(:", ""),
        pytest.param(F, "x = " + "(" * 5000, "", id="deep"),
        (K, K.replace("K", "_B") + "class K(_B): ...", ""),
        (K, "class K(Unknown): ...", ""),
        (K, "class K(K): ...", ""),
        ("class K(dict):\n    def get(self): ...", "class K(dict): ...", ""),
        ("def _f(): ...\nimport os\nT = TypeVar('T')", "", ""),
    ],
)
def test_one_python_module(old, new, words):
    assert said(python, {"m.py": old}, {"m.py": new}) == [words] * bool(words)


@pytest.mark.parametrize(
    ("user", "words"),
    [
        (
            "def g():\n from ._m import f\n f(1, b=2)",
            "This call to p._m.f() still passes b=, which it no longer takes.",
        ),
        ("from ._m import K", "This still imports p._m.K, which the PR removes."),
        ("from . import _m\n_m.K()", "This still uses p._m.K, which the PR removes."),
        ("from ._m import f\nf(1, 2)", ""),
        ("from . import _m\nhas = hasattr(_m, 'K')\nif has: _m.K()", ""),
        ("from ._m import f\ndef g(f): f(1, b=2)", ""),
        ("try:\n from ._m import K\nexcept ImportError:\n K = None", ""),
    ],
)
def test_callers_of_a_private_module(user, words):
    base = {"p/__init__.py": "", "p/_m.py": F + K, "p/user.py": user}
    assert said(python, base, {"p/_m.py": "def f(a, c=1): ..."}) == [words] * bool(words)


def test_the_code_is_never_run(tmp_path):
    writes = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    base = {"p/__init__.py": writes + "from .m import *", "p/m.py": writes + F}
    assert said(python, base, {"p/m.py": writes}) == ["p.f is gone."]
    assert not (tmp_path / "ran").exists()


def test_a_private_modules_name_is_public_where_it_is_exported():
    base = {"src/p/__init__.py": "from ._m import f", "src/p/_m.py": F + K}
    assert said(python, base, {"src/p/_m.py": "def f(a): ..."}) == ["p.f() no longer takes b."]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("export function f() {}", "function f() {} // export f", "p no longer exports f."),
        ("module.exports = {f, g}", "module.exports = {g}", "p no longer exports f."),
        ("export class K { m() {} }", "export class K {}", "The class K no longer has m."),
        ("export function f(a?: A) {}", "export function f(a: Map<K, V>) {}", "f() now requires a."),
        ("export function f(a: A) {}", "export function f(a: A, b = 1, c?: C) {}", ""),
        ("export function f() {}", "export * from 'other'", ""),
        ("export function f() {}", "const g = `${/[}']/}`; export {g as f}", ""),
        ("exports.f = 1", "Object.assign(exports, more)", ""),
        ("export class K { m() {} }", "export class K extends Other {}", ""),
        ("export class K { private m() {} }", "export class K {}", ""),
        pytest.param("export function f() {}", "{" * 5000, "", id="deep"),
    ],
)
def test_a_packages_entry(old, new, words):
    base = {"package.json": '{"name": "p", "main": "dist/index.js"}', "src/index.ts": old}
    assert said(node, base, {"src/index.ts": new}) == [words] * bool(words)


@pytest.mark.parametrize(
    ("path", "rest"),
    [
        ("index.jsx", "export const Note = () => (<p>Don't panic</p>);"),
        ("index.tsx", "export const Note = <T,>(a: T) => <p title='{'>1) it's {a}</p>;"),
        ("index.js", "export function half(i) { return (i++ / 2); }"),
        ("index.js", "if (a) /[(]/.test(b);"),
        ("index.ts", "export const a = 1, { b, c: [d] } = e;"),
    ],
)
def test_a_lost_export_is_seen_whatever_else_the_file_holds(path, rest):
    base = {"package.json": f'{{"name": "p", "main": "{path}"}}', path: f"{rest}\nexport function f() {{}}"}
    assert said(node, base, {path: rest}) == ["p no longer exports f."]


@pytest.mark.parametrize(
    ("user", "is_left_behind"),
    [
        ("import {f as h} from './u'", True),
        ("import * as u from './u'; u.f()", True),
        ("const u = require('./u'); u.f()", True),
        ("require('./u').f()", True),
        ("export {f} from './u'", True),
        ("const u = require('./u'); const g = (u) => u.f()", False),
        ("try { require('./u').f } catch {}", False),
    ],
)
def test_ways_to_import_a_name(user, is_left_behind):
    found = said(node, {"u.js": "exports.f = 1", "v.js": user}, {"u.js": "exports.g = 1"})
    assert found == ["This still uses f from ./u, which no longer exports it."] * is_left_behind


def test_importers_and_a_manifests_entries():
    manifest = '{"name": "p", "bin": "x.js", "exports": {"./a": "./a.js"}}'
    base = {"package.json": manifest, "u.js": "exports.f = 1", "v.js": "const {f} = require('./u')"}
    assert said(node, base, {"package.json": '{"name": "p", "exports": {}}', "u.js": "exports.g = 1"}) == [
        "This still uses f from ./u, which no longer exports it.",
        "The package no longer installs the command p.",
        "p/a is no longer among the package's exports.",
    ]


def test_a_caller_leads_lines_are_the_heads_and_the_rest_are_counted():
    gone = [Break(Harm.NAME_REMOVED, "a.py", line, "Gone.", is_on_base=True) for line in range(20, 32)]
    diff = FileDiff("b.py", "a.py", hunks=[Hunk(1, 3, 1, 1, "", ["-x", "-y", " z"])])
    found = as_findings([*gone, Break(Harm.LEFT_BEHIND, "z.py", 5, "Left.")], [diff])
    assert [(each.file, each.line) for each in found[:2]] == [("z.py", 5), ("b.py", 18)]
    assert (len(found), found[-1].claim) == (10, "Gone (and 3 more, not listed).")


@pytest.mark.parametrize(
    ("init", "readme", "severity"),
    [
        ("__all__ = ['g']", "", "minor"),
        ("__all__ = ['g']", "from pkg.parts import f", "major"),
        ("__all__ = ['parts']", "", "major"),
        ("from .parts import f\n__all__ = ['f']", "", "major"),
        ("", "", "major"),
    ],
)
def test_a_break_is_a_minor_in_a_module_that_a_listed_api_and_the_documents_leave_out(init, readme, severity):
    base = {"pkg/__init__.py": init, "pkg/parts.py": F, "README.md": readme}
    assert [each.severity for each in found(python, base, {"pkg/parts.py": "def f(a): ..."})] == [severity]


@pytest.mark.parametrize(
    ("changes", "title", "severities"),
    [
        ({"a.py": ""}, "Remove the deprecated parse()", ["major", "minor"]),  # the caller that is left is still a major
        ({"a.py": "", "b.py": ""}, "Remove the deprecated parse()", ["minor"]),
        ({"a.py": "", "b.py": ""}, "Move parse. Remove a copy", ["major"]),
        ({"a.py": "def parse(text, radix=10): ..."}, "Fix the base case", ["major"]),  # it may be an ordinary word
        ({"c.py": "def parse_one(): ..."}, "Merge LineReader and parse_all into parse_one", ["minor", "minor"]),
        ({"c.py": "def parse_one(): ..."}, "Merge the readers into parse_one", ["major", "major"]),
        ({"a.py": "def parse(text, radix=10): ..."}, "Rename base to radix", ["minor"]),
        ({"a.py": "def parse(text, radix=10): ..."}, "Remove a copy in parse()", ["major"]),
        ({"a.py": "def parse(text, *, base=10): ..."}, "Make the base param of `parse` keyword-only", ["minor"]),
        ({"a.py": "def parse(text, *, base=10): ..."}, "Tidy parse. Check each parameter of show()", ["major"]),
        ({"a.py": "def parse(text, strict=0, base=10): ..."}, "Reorder the arguments of parse()", ["minor"]),
        ({"index.js": "export function show() {}"}, "Drop parse", ["minor"]),
        ({"index.js": "export function show() {}"}, "Drop a copy", ["major"]),
    ],
)
def test_a_break_that_the_pr_announces_is_a_minor(changes, title, severities):
    base = {
        "a.py": "def parse(text, base=10): ...",
        "b.py": "import a\na.parse('1')",
        "c.py": "class LineReader: ...\ndef parse_all(): ...\ndef parse_one(): ...",
        "package.json": '{"name": "p", "main": "index.js"}',
        "index.js": "export function parse() {}\nexport function show() {}",
    }
    reader = node if "index.js" in changes else python
    assert [each.severity for each in found(reader, base, changes, title)] == severities


def test_a_lost_base_is_reported_where_it_is_lost_and_not_for_each_subclass():
    base = {
        "pkg/__init__.py": "from .a import A\nfrom .b import B\nfrom .c import C",
        "pkg/a.py": "class A(ValueError): ...",
        "pkg/b.py": "from .a import A\nclass B(A): ...",
        "pkg/c.py": "class C(ValueError): ...",
    }
    assert said(python, base, {"pkg/a.py": "class A: ...", "pkg/c.py": "class C: ..."}) == [
        "pkg.A is no longer a subclass of ValueError.",
        "pkg.C is no longer a subclass of ValueError.",
    ]


def test_a_method_that_several_classes_lose_is_one_finding():
    old = "".join(f"class {name}:\n    def copy(self): ...\n" for name in "ABC")
    new = "".join(f"class {name}: ...\n" for name in "ABC")
    assert said(python, {"m.py": old}, {"m.py": new}) == ["m.A.copy is gone, and likewise in 2 other places."]
    assert said(python, {"m.py": old}, {"m.py": old.replace("self", "self, deep")}) == [
        "m.A.copy() now requires deep, and likewise in 2 other places."
    ]


@pytest.mark.parametrize("value", ["re.compile('a')", "int | str", "3"])
@pytest.mark.parametrize(
    ("listing", "readme", "severity"),
    [("", "", "minor"), ("__all__ = ['word']\n", "", "major"), ("", "Import `word` from m.", "major")],
)
def test_a_modules_variable_is_internal_unless_it_is_listed_or_documented(value, listing, readme, severity):
    base = {"m.py": f"import re\n{listing}word = {value}\n", "README.md": readme}
    assert [each.severity for each in found(python, base, {"m.py": "import re\n"})] == [severity]


def test_an_attribute_of_a_class_is_public_though_no_document_names_it():
    changes = {"m.py": "class Box: ..."}
    assert [each.severity for each in found(python, {"m.py": "class Box:\n    size = 1"}, changes)] == ["major"]
