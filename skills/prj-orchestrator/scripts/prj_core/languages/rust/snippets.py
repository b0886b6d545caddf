"""Turns the Rust in a bug report into an integration test."""

from __future__ import annotations

import posixpath
import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from .. import braces
from ..project import Project, Reproduction
from ..snippets import MISSED, Snippets, Statement

_HELPER = f"""
/// Prints a value, and stops unless it is the one that the report wants.
fn shown(step: usize, got: String, wanted: &str) {{
    let plain = |text: &str| match text.parse::<f64>() {{
        Ok(number) if text.contains('.') => number.to_string(),
        _ => text.trim_matches('"').replace(", ", ","),
    }};
    let is_wanted = wanted.is_empty() || plain(&got) == plain(wanted);
    let line = format!("shown {{}}{{}}: {{}}\\n", step, if is_wanted {{ "" }} else {{ "{MISSED}" }}, got);
    std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes()).unwrap(); // past the capture of eprintln!
    assert!(is_wanted, "got {{}}, and the report wants {{}}", got, wanted);
}}
"""


class RustSnippets(Snippets):
    fences = ("rust", "rs")
    suffixes = (".rs",)
    accidents = r"attempt to |out of (?:bounds|range)|called `"
    test_start = r"#\[test\]"
    definition = r"^ {0,8}(?:pub )?fn (\w+)"
    keyword = "fn "
    checks = r"\bassert(?:_eq|_ne)?!"

    def statements(self, code: str) -> list[Statement]:
        return braces.statements(_with_semicolons(code), _printed, ".rs")

    def written_test(self, code: str, fence: str, name: str, project: Project) -> Reproduction | None:
        test = rust_test(code if self.defines_tests(code) else _as_test(code, name), name, project)
        return replace(test, form="script") if test and not self.defines_tests(code) else test

    def pasted_test(
        self, statements: Sequence[Statement], fence: str, name: str, project: Project
    ) -> Reproduction | None:
        code = "\n".join(_line(each, number) for number, each in enumerate(statements, 1))
        helper = _HELPER if any(each.value for each in statements) else ""
        return rust_test(_as_test(code, name) + helper, name, project)

    def new_test_path(self, name: str, project: Project) -> str:
        return posixpath.join(project.test_folder(self.suffixes, "tests"), f"{name}.rs")

    def command(self, path: str, source: str, test: str, project: Project) -> str | None:
        is_test = re.fullmatch(r"(.+/)?tests/\w+\.rs", path)
        return f"cargo test --test {posixpath.basename(path).removesuffix('.rs')}" if is_test else None


def rust_test(code: str, name: str, project: Project) -> Reproduction | None:
    crate = re.search(r'^name\s*=\s*"([\w-]+)"', project.read("Cargo.toml") or "", re.M)
    if crate is None or "#[test]" not in code:
        return None
    library = crate[1].replace("-", "_")
    public = re.findall(r"^pub mod (\w+);", project.read("src/lib.rs") or "", re.M)
    changed = [each for each in public if {f"src/{each}.rs", f"src/{each}/mod.rs"} & set(project.changed)]
    uses = "".join(
        f"#[allow(unused_imports)]\nuse {each}::*;\n"
        for each in [library, *(f"{library}::{module}" for module in changed)]
    )
    code = re.sub(
        r"\bcrate::", f"{library}::", code if re.search(r"\bmod \w", code) else code.replace("super::", "crate::")
    )
    path, source = f"tests/{name}.rs", code if code.startswith("#![") else f"{uses}\n{code}"
    return Reproduction(path, source, project.command_for(path, source) or "", "test")


def _as_test(code: str, name: str) -> str:
    """Wraps all of the code in one test function, since Rust allows any kind of item there."""
    body = _with_semicolons(code)
    if main := re.search(r"^fn main\(\)( ?->)?", body, re.M):
        body += "\nmain().unwrap();" if main[1] else "\nmain();"
    elif re.search(r"\)\?", braces.masked(body, ".rs")):
        body = f"(|| -> Result<(), Box<dyn std::error::Error>> {{\n{body}\nOk(())\n}})().unwrap();"
    spans_lines = any(line.count('"') % 2 for line in body.split("\n"))
    return f"#[test]\nfn {name}() {{\n{body if spans_lines else textwrap.indent(body, '    ')}\n}}\n"


def _with_semicolons(code: str) -> str:
    """Adds the semicolon that people leave out after a call that is alone on its line."""
    code = textwrap.dedent(code).strip("\n")
    calls = re.finditer(r"^[a-z][\w:]*+!?\(.*\)(?= *+$)(?!.*\n\s{0,40}[.}])", braces.masked(code, ".rs"), re.M)
    ends = [match.end() for match in calls]
    return ";".join(code[start:end] for start, end in zip([0, *ends], [*ends, len(code)], strict=True))


def _printed(function: str, arguments: list[str]) -> tuple[str, str] | None:
    if function == "dbg!" and len(arguments) == 1:
        return f'format!("{{:?}}", {arguments[0]})', ""
    if not re.fullmatch(r"e?print(?:ln)?!", function):
        return None
    label, mark, form = arguments[0][1:].partition("{") if arguments and arguments[0][0] == '"' else ("", "", "")
    return (f"format!({', '.join([chr(34) + mark + form, *arguments[1:]])})", label) if mark else ("", "")


def _line(statement: Statement, number: int) -> str:
    if not statement.value:
        return statement.code
    text = statement.value if statement.prints else f'format!("{{:?}}", {statement.value})'
    wanted = statement.wanted.replace("\\", "\\\\").replace('"', '\\"')
    return braces.in_place(statement, f'shown({number}, {text}, "{wanted}");')


SNIPPETS = RustSnippets()
