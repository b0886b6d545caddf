import pytest

from prj_core.formats import syntax


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        ("a.js", "const a = <p>Don't panic</p>;\nlet b = (i++ / 2);\n", None),
        ("a.js", "\ufeff#!/usr/bin/env node\r\nlet é = 1;\r\n", None),
        ("a.mjs", "let a = 1;\n\nlet b = = 2;\n", 3),
        ("a.ts", "let a = <T>b;\n", None),
        ("a.tsx", "let a = <T>b</T>;\n", None),
        ("a.ts", "let a = 1;\nfunction f(a: ) {}\n", 2),
        ("a.go", "package a\n\ntype A struct{}", None),
        ("a.go", "package a\n\nfunc f() {\n\tg(1 2)\n}\n", 4),
        ("a.rs", "fn f<'a>(a: &'a str) {}\n", None),
        ("a.rs", "fn f() {\n    let a = 1\n    let b = 2;\n}\n", 2),
        ("a.sh", "if true; then\r\n  echo\r\nfi\r\n", None),
        ("a.txt", "(((", None),
    ],
)
def test_the_first_error(path, text, line):
    assert syntax.first_error(path, text) == line


@pytest.mark.parametrize("text", ["a;" * syntax.LARGEST, "[" * 5000 + "]" * 5000], ids=["large", "deep"])
def test_text_past_a_limit_has_no_tree(text):
    assert syntax.parse("a.js", text) is None


def test_a_parse_that_takes_too_long_is_given_up(monkeypatch):
    monkeypatch.setattr(syntax, "_CPU_SECONDS", 0)
    assert syntax.parse("a.js", "a;") is None


def test_text_survives_a_character_that_spans_two_reads():
    text = f"x = '{'é€' * 2000}';"
    root = syntax.parse("a.js", text)
    assert (root.has_error, syntax.text_of(root)) == (False, text)
