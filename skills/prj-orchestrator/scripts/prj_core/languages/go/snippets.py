"""Turns the Go in a bug report into a test of the changed package."""

from __future__ import annotations

import json
import posixpath
import re
import shlex
import textwrap
from collections.abc import Collection, Sequence

from ...formats.syntax import child, last_line_of, line_of, parse, parts, text_of, walk, without
from .. import braces
from ..project import Project, Reproduction
from ..snippets import MISSED, Snippets, Statement

_TEST = re.compile(r"^func (Test\w+)\(", re.M)
_STANDARD = """bytes context encoding/json errors fmt io log math os reflect regexp slices sort strconv strings sync
testing time"""
_DECLARATIONS = (
    "function_declaration",
    "method_declaration",
    "type_declaration",
    "const_declaration",
    "var_declaration",
)
_HELPER = f"""
// NAME prints a value, and stops unless it is the one that the report wants.
func NAME(step int, got, wanted string) {{
	plain := func(text string) string {{
		if number, err := strconv.ParseFloat(text, 64); err == nil && strings.Contains(text, ".") {{
			return strconv.FormatFloat(number, 'f', -1, 64)
		}}
		if strings.HasPrefix(text, "[") {{
			return strings.Join(strings.Fields(strings.ReplaceAll(text, ",", " ")), " ")
		}}
		return strings.Trim(text, `"<>`)
	}}
	got = strings.TrimSuffix(got, "\\n")
	if wanted != "" && plain(got) != plain(wanted) {{
		fmt.Printf("shown %d{MISSED}: %s\\n", step, got)
		panic("got " + got + ", and the report wants " + wanted)
	}}
	fmt.Printf("shown %d: %s\\n", step, got)
}}
"""


class GoSnippets(Snippets):
    fences = ("go", "golang")
    suffixes = patch_suffixes = (".go",)
    accidents = r"runtime error|out of (?:bounds|range)"
    test_start = r"^[ \t]{0,40}func Test"
    definition = r"^func (?:\([^()]{1,80}\) )?(\w+)"
    keyword = "func "
    checks = r"\bt\.(?:Error|Fatal|Fail)|\b(?:assert|require)\.\w{1,30}\(t\b"

    def statements(self, code: str) -> list[Statement]:
        return braces.statements(code, _printed, ".go")

    def written_test(self, code: str, fence: str, name: str, project: Project) -> Reproduction | None:
        if self.defines_tests(code):
            return go_test(code, name, project)
        return self.pasted_test([Statement(code)], fence, name, project)

    def pasted_test(
        self, statements: Sequence[Statement], fence: str, name: str, project: Project
    ) -> Reproduction | None:
        helper, main = f"shown_{name}", f"main_{name}"
        code = "\n".join(_line(each, number, helper) for number, each in enumerate(statements, 1))
        imported, code = _imports_and_rest(code)
        imports = "".join(f'import {alias} "{path}"\n' for path, alias in imported.items())
        declared, body = _split_declarations(re.sub(r"^func main\(\)", f"func {main}()", code, flags=re.M))
        # An unused variable is a compile error in Go.
        names = dict.fromkeys(re.findall(r"\w+", " ".join(re.findall(r"^([\w, ]{1,200}):=", body, re.M))))
        body += "".join(f"\n_ = {each}" for each in names if each != "_")
        body += f"\n{main}()" if f"func {main}(" in declared else ""
        indented = body.strip() if "`" in body else textwrap.indent(body.strip(), "\t")
        source = f"{imports}{declared}\n\nfunc Test_{name}(t *testing.T) {{\n{indented}\n}}\n"
        return go_test(source + (_HELPER.replace("NAME", helper) if helper in source else ""), name, project)

    def new_test_path(self, name: str, project: Project) -> str:
        return posixpath.join(posixpath.dirname(next(iter(project.sources(self.suffixes)), "")), f"{name}_test.go")

    def tests_named(self, names: Collection[str], source: str) -> list[str]:
        return [name for name in _TEST.findall(source) if name in names]

    def command(self, path: str, source: str, test: str, project: Project) -> str | None:
        names = [test] if test else _TEST.findall(source)
        if not (path.endswith("_test.go") and names):
            return None
        return shlex.join(["go", "test", "-v", "-run", f"^({'|'.join(names)})$", f"./{posixpath.dirname(path)}"])


def go_test(code: str, name: str, project: Project) -> Reproduction | None:
    """Builds a test file: in the external `_test` package if the code imports the package, otherwise inside it."""
    others = (path for path in project.files if path.endswith(".go") and not path.endswith("_test.go"))
    neighbour = next(iter(project.sources((".go",))), "") or min(others, key=lambda path: path.count("/"), default="")
    package = re.search(r"^package (\w+)", project.read(neighbour) or "", re.M) if neighbour else None
    if package is None:
        return None
    folder = posixpath.dirname(neighbour)
    module = re.search(r"^module (\S+)", project.read("go.mod") or "", re.M)
    import_path = posixpath.join(module[1], folder).rstrip("/") if module else ""
    written, code = _imports_and_rest(textwrap.dedent(code))
    used = set(re.findall(r"(?<![\w.])(\w+)\.[A-Z]", braces.masked(code, ".go"))) - set(
        re.findall(r"\b(\w++) :=", code)
    )
    used -= {alias or posixpath.basename(path) for path, alias in written.items() if path not in _STANDARD.split()}
    imports = {path: "" for path in _STANDARD.split() if posixpath.basename(path) in used} | written
    if import_path and package[1] in used:
        imports.setdefault(import_path, "")
    lines = "".join("\t" + f'{alias} "{path}"\n'.lstrip() for path, alias in sorted(imports.items()))
    source = f"package {package[1]}{'_test' if import_path in imports else ''}\n\nimport (\n{lines})\n\n{code}\n"
    path = posixpath.join(folder, f"{name}_test.go")
    command = project.command_for(path, source)
    return Reproduction(path, source, command, "test") if command else None


def _printed(function: str, arguments: list[str]) -> tuple[str, str] | None:
    if not re.fullmatch(r"(?:fmt|log)\.Print(?:ln|f)?|println|t\.Logf?", function):
        return None
    if all(map(braces.is_text, arguments)):
        return "", ""
    first, *rest = arguments
    if function.endswith("f"):
        label, mark, form = first[1:].partition("%") if braces.is_text(first) else ("", "", "")
        return f"fmt.Sprintf({', '.join([first[0] + mark + form if mark else first, *rest])})", label if mark else ""
    label, values = (first[1:-1], rest) if braces.is_text(first) else ("", arguments)
    return f"fmt.Sprintln({', '.join(values)})", label


def _line(statement: Statement, number: int, helper: str) -> str:
    if not statement.value:
        return statement.code
    text = statement.value if statement.prints else f"fmt.Sprintln({statement.value})"
    return braces.in_place(statement, f"{helper}({number}, {text}, {json.dumps(statement.wanted, ensure_ascii=False)})")


def _imports_and_rest(code: str) -> tuple[dict[str, str], str]:
    """Returns each imported path with its alias, and the code without its imports and `package` line."""
    root = parse(".go", f"{code}\n")
    heading = list(walk(root, "package_clause", "import_declaration")) if root else []
    specs = [spec for node in heading for spec in walk(node, "import_spec")]
    imported = {text_of(child(spec, "path"))[1:-1]: text_of(child(spec, "name")) for spec in specs}
    return imported, without(code, [node.byte_range for node in heading]).strip("\n")


def _split_declarations(code: str) -> tuple[str, str]:
    """Splits code into top-level declarations and the statements that belong in a function."""
    declarations = [node for node in parts(parse(".go", f"{code}\n")) if node.type in _DECLARATIONS]
    at_top = {number for node in declarations for number in range(line_of(node), last_line_of(node) + 1)}
    lines = dict(enumerate(code.split("\n"), 1))
    return "\n".join(lines[n] for n in lines if n in at_top), "\n".join(lines[n] for n in lines if n not in at_top)


SNIPPETS = GoSnippets()
