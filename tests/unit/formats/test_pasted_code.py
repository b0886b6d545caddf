import pytest

from prj_core.languages.go.snippets import GoSnippets
from prj_core.languages.node.snippets import NodeSnippets
from prj_core.languages.node.typescript import without_types
from prj_core.languages.rust.snippets import RustSnippets


@pytest.mark.parametrize(
    "code",
    [
        "rows.map(({ id: n }) => n)",
        "const f = (a) => (a ? b : c); f(a < b, c > d)",
        "import { a as b } from 'x'; g({ type: 1 }, /x as y/, <p>Don't: panic</p>)",
    ],
)
def test_code_without_types_is_unchanged(code):
    assert without_types(code) == code


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("const é: Map<K, V[]> = f<T>(a!, b as unknown as B);", "const é = f(a, b);"),
        ("const f = ({ id: n }: Row, m?: number): n is T => n", "const f = ({ id: n }, m) => n"),
        ("import type { A } from 'a';import { type B, c } from 'b';", "import {  c } from 'b';"),
        ("export interface A { b: { c: 1 } }\ntype D =\n | 1\n | 2;\nf(<D>1)", "\n\nf(1)"),
        ("class A<T> implements B { private n?: T; m(): void {} }", "class A  {  n; m() {} }"),
    ],
)
def test_types_are_taken_out(typed, plain):
    assert without_types(typed) == plain


@pytest.mark.parametrize(
    ("language", "code", "values"),
    [
        (NodeSnippets, "const a = f(/[)']/) // one\nconsole.log('é', a) // two", [("a", "one"), ("a", "two")]),
        (NodeSnippets, "f({\n  a: 1,\n})\n  .b\n// => 2", [("f({\n  a: 1,\n})\n  .b", "=> 2")]),
        (NodeSnippets, "for (const a of b) {\n  f(a)\n}\nif (c) {\n  g(c)\n}\ni++", [("g(c)", "")]),
        (NodeSnippets, "a.push(1); console.log(a.length);", [("a.length", "")]),
        (GoSnippets, "func main() { fmt.Println(Add(1, 2)) } // 3", [("fmt.Sprintln(Add(1, 2))", "3")]),
        (GoSnippets, "n := Count(`)`, '(')\nfor {\n\tF(n)\n}", [("n", "")]),
        (
            RustSnippets,
            'let mut a = f(r#"")"#);\nprintln!("{}", g(a, 1)) // 2',
            [("a", ""), ('format!("{}", g(a, 1))', "2")],
        ),
        (RustSnippets, "f(1) // 2\nf(2) // 3\nassert!(g())", [("f(1)", "2"), ("f(2)", "3")]),
    ],
)
def test_the_values_that_a_snippet_shows(language, code, values):
    assert [(each.value, each.remark) for each in language().statements(code) if each.value] == values


@pytest.mark.parametrize("text", ["just words", "f(a", "f(" * 5000 + ")" * 5000], ids=range(3))
def test_what_is_not_code_has_no_statements(text):
    assert NodeSnippets().statements(text) == []
