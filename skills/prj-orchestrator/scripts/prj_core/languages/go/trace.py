"""Whether Go's tests run the changed lines, from a cover profile of the changed packages."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

from ...formats.syntax import child, code_lines, last_line_of, line_of, parse, parts, text_of, walk
from ...model.edits import Edit
from ..behaviour import Coverage, Gap, Tracer, Traces
from ..changed_lines import Line, summed_up

_BLOCK = re.compile(r"^(.+):(\d+)\.\d+,(\d+)\.\d+ ([01])$", re.M)
_NEVER_RUNS = ("package_clause", "import_declaration", "type_declaration")
_UNSEEN = "unseen"
_MOST_BLOCKS = 20_000
# Wraps `go` in a shell function, so that a `go` which the tests start is unaffected. It covers only packages of the
# current module. Releases without covdata are skipped: they run every covered package's init in every test.
# -count=1 is needed because some releases leave cached results out of the profile.
_WITH_COVER = """prj_root=$PWD
go() {
  case "$1: $* " in *" -cover"*|*" --cover"*|*" -C"*) ;; test:*)
    prj_packages=
    for prj_folder in FOLDERS; do
      prj_module=$prj_root${prj_folder:+/$prj_folder}; prj_folder=$prj_module/
      while [ -n "$prj_module" ] && [ ! -f "$prj_module/go.mod" ]; do prj_module=${prj_module%/*}; done
      [ "$prj_module" != "$PWD" ] || prj_packages="$prj_packages,./${prj_folder#"$PWD/"}"
    done
    if [ -n "$prj_packages" ] && command go tool -n covdata >/dev/null 2>&1; then
      shift
      printf %s "${PWD#"$prj_root"}/" >"$PRJ_HOOKS/module"
      set -- test -count=1 -coverpkg="${prj_packages#,}" -coverprofile="$(mktemp "$PRJ_HOOKS/cover.XXXXXX")" "$@"
    fi
  esac
  command go "$@"
}"""
_MERGE = f"""BEGIN {{ split(ENVIRON["files"], list, "\\n"); for (each in list) wanted[list[each]] }}
index($1, module) == 1 {{
  block = substr(folder, 2) substr($1, length(module) + 1); file = block; sub(/:[^:]*$/, "", file)
  if (file in wanted) {{ count += !(block in ran); ran[block] += $3 }}
}}
END {{ if (count <= {_MOST_BLOCKS}) for (block in ran) print block, (ran[block] > 0) }}"""
# A test binary that dies writes no profile, and a program that a test starts adds nothing to one.
_FIND_UNSEEN = """grep -qs '"Action":"fail"' "$PRJ_HOOKS/reports/test.go" || [ ! -f "$PRJ_HOOKS/reports/test.go" ] ||
  find ".$folder" -name vendor -prune -o -name '*.go' -exec grep -lE '"os/exec"|/testscript"|/gexec"|/icmd"' {} + | grep -qi test"""


class GoTracer(Tracer):
    suffixes = (".go",)

    def watching(self, edits: Sequence[Edit]) -> str:
        folders = sorted({posixpath.dirname(edit.path) for edit in edits})
        packages = [folder for folder in folders if re.fullmatch(r"[\w./-]*", folder)]
        return _WITH_COVER.replace("FOLDERS", shlex.join(packages)) if packages else ""

    def afterwards(self, edits: Sequence[Edit]) -> str:
        files = shlex.quote("\n".join(edit.path for edit in edits))
        module = """$(awk '$1 == "module" { gsub(/["\\r]/, ""); print $2 }' ".${folder}go.mod")/"""
        return f"""{{
folder=$(cat "$PRJ_HOOKS/module" || echo /)
cat "$PRJ_HOOKS"/cover.* | files={files} awk -v folder="$folder" -v module="{module}" {shlex.quote(_MERGE)}
if {_FIND_UNSEEN}; then echo {_UNSEEN}; fi
}} >"$PRJ_HOOKS/reports/go.trace" """

    def coverage(self, edits: Sequence[Edit], traces: Traces) -> Coverage | None:
        trace = "\n".join(text for name, text in traces.items() if name.endswith("go.trace"))
        blocks: dict[str, list[tuple[range, bool]]] = {}
        for path, first, last, ran in _BLOCK.findall(trace):
            blocks.setdefault(path, []).append((range(int(first), int(last) + 1), ran == "1"))
        lines = [line for edit in edits for line in _lines(edit, blocks.get(edit.path, []))]
        return summed_up(lines, saw_everything=_UNSEEN not in trace.split("\n"))


def _lines(edit: Edit, blocks: list[tuple[range, bool]]) -> Iterator[Line]:
    if re.search(r"^//line |/\*line ", edit.new, re.M):  # the profile then uses another file's line numbers
        blocks = []
    old, new = _code(edit.old), _code(edit.new)
    added = {number: name for number, name in sorted((new or {}).items()) if number in edit.added}
    for number, name in added.items():
        around = [ran for span, ran in blocks if number in span]
        yield Line(Gap(edit.path, number, name), any(around) if around else None)
    if old is None or new is None or (not added and old.keys() & edit.removed):
        yield Line(Gap(edit.path, 1), None)


def _code(text: str) -> dict[int, str] | None:
    """Maps each executable line to the name of its function. None for a file past the parser's limits."""
    if (root := parse(".go", text)) is None:
        return None
    names: dict[int, str] = {}
    for node in (node for node in parts(root) if node.type in ("function_declaration", "method_declaration")):
        receiver = child(node, "receiver")
        owner = list(walk(receiver, "type_identifier"))[:1] if receiver else []
        name = ".".join(map(text_of, [*owner, child(node, "name")]))
        names |= dict.fromkeys(range(line_of(node), last_line_of(node) + 1), name)
    return {number: names.get(number, "") for number in code_lines(root, lambda node: node.type in _NEVER_RUNS)}


TRACER = GoTracer()
