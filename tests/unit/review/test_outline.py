from prj_core.languages.node.outline import Outline

SOURCE = """\
import { a } from "a";
interface Row {
id: number;
}
export const note = (
row: Row,
) => {
// it's a comment
const shown = <p>Don't // panic</p>;
return call({
key: shown,
other: row.id
? 1
: 2,
});
};
class Shop { total() {
return 1;
} }
"""


def test_lines_are_placed_by_syntax_and_not_by_indentation():
    outline = Outline("a.tsx", SOURCE)
    assert outline.code_among(range(30)) == [5, 6, 7, 9, 10, 11, 12, 13, 14, 17, 18]
    assert [outline.function_at(number) for number in (3, 9, 14, 18)] == ["", "note", "note", "total"]
    assert [outline.first_inside(number) for number in (7, 9, 17)] == [9, None, 18]
    assert [list(outline.statement_starts(number)) for number in (9, 11, 13)] == [[], [10], []]
