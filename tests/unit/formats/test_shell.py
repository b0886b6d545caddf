import pytest

from prj_core.formats.shell import and_chain, commands_in


def programs(script, **options):
    """Each command's first word, with `!` if its failure fails the script."""
    return " ".join(each.words[0] + "!" * each.decides for each in commands_in(script, **options))


@pytest.mark.parametrize(
    ("script", "found"),
    [
        ("set -euo pipefail\nruff check . | tee out", "ruff! tee!"),
        ("set -o pipefail\nruff check . 2>&1 | tee out\nb", "ruff! tee! b!"),
        ("set -o pipefail; set +o pipefail; ruff check . | tee out", "ruff tee!"),
        ("ruff check . | tee out", "ruff tee!"),
        ("cat <<EOF >notes\nruff check .\nEOF\nb", "cat! b!"),
        ("python - <<-'END'\n\timport a; print('it's')\n\tEND\nb", "python! b!"),
        ("cat <<EOF | a\nruff\nEOF", "cat a!"),
        ("a <<EOF || true\nruff\nEOF", "a true!"),
        ("a  # pytest runs nightly\necho 'b; c'", "a! echo!"),
        ("a \\\r\n  --flag\r\nb\r\n", "a! b!"),
        ("set +e\na\nb", "a b!"),
        ("set +e\na\nexit $?", "a! exit!"),
        ("a || true", "a true!"),
        ("a || { echo no; exit 1; }\nb", "a! echo! exit! b!"),
        ("a || s=1\nexit $s", "a! s=1! exit!"),
        ("a && b\nc && d", "a b! c! d!"),
        ("(a && b)\nc", "a! b! c!"),
        ("a | b | c # note\nd | e\nf >x\ng", "a b c! d e! f! g!"),
        ("ruff@0.1 check\n{envpython} -m a", "ruff@0.1! {envpython}!"),
        ("if [ ${{ matrix.os }} == 'x' ]; then\n ${{ env.A }} -v\nfi\nb", "${{ env.A }}! b!"),
        ("a &\nb", "a b!"),
        ("if a; then b; fi", "a b!"),
        ("if ! a; then exit 1; fi", "a! exit!"),
        ("for f in *.py; do a $f; done", "a!"),
        ("case $X in\n one) a;;\n *) b;;\nesac", "a! b!"),
        ("unused() { a; }\nlint() { b; }\nlint", "b!"),
        ("echo $(a)\nx=$(b)", "echo! a x=$(b)! b!"),
    ],
)
def test_which_commands_can_fail_a_script(script, found):
    assert programs(script) == found


def test_the_options_that_the_shell_starts_with():
    assert programs("set -o pipefail\na | b\nc") == "a! b! c!"
    assert programs("a\nset -o errexit\nb\nc", stops_at_failure=False) == "a b! c!"


def test_words_and_folders():
    found = commands_in("(cd web && X=1 a >log 'b c')\npushd api\nb\npopd\nc", "src")
    assert [(each.words, each.folder) for each in found] == [
        (("X=1", "a", "'b c'"), "src/web"),
        (("b",), "src/api"),
        (("c",), "src"),
    ]


@pytest.mark.parametrize(
    ("script", "is_read"),
    [
        ('test -z "$(gofmt -l .)"', True),
        ('[ -z "$(gofmt -l .)" ]', True),
        ("! gofmt -l . | grep .", True),
        ('echo "$(gofmt -l .)" # exit 1', False),
    ],
)
def test_output_that_fails_the_script(script, is_read):
    assert [each.is_read for each in commands_in(script) if each.words[0] == "gofmt"] == [is_read]


@pytest.mark.parametrize("script", ["f() { f; f; }; f", "$(" * 5000 + ")" * 5000, "a\n" * 300_000], ids=range(3))
def test_a_script_past_a_limit_has_no_commands(script):
    assert commands_in(script) == []


@pytest.mark.parametrize(
    ("line", "count"),
    [("é && X=1 b 'c && d' >log && e | f", 3), ("cd a && b", 1), ("a && b || c", 1), ("export X=1 && b", 1)],
)
def test_a_chain_is_split_only_where_its_parts_stand_alone(line, count):
    assert len(and_chain(line)) == count and " && ".join(and_chain(line)) == line
