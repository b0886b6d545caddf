"""What a query takes from the hourly quota."""

from prj_orchestrator.demo.standin.graphql import Selection, Variable, parse
from prj_orchestrator.demo.standin.model import Json


def points(document: str, variables: Json) -> int:
    """A query's cost by GitHub's formula: one request per connection, assuming full pages, divided by 100."""
    parsed = parse(document)

    def requests(selection: Selection) -> int:
        children = parsed.fragments[selection.name[3:]].children if selection.name[3:] in parsed.fragments else None
        inner = sum(map(requests, children or selection.children))
        size = selection.arguments.get("first") or selection.arguments.get("last")
        if size is None:
            return inner + any(child.name == "totalCount" for child in selection.children)
        return 1 + inner * int(variables[size] if isinstance(size, Variable) else size)

    return max(1, round(sum(map(requests, parsed.operation)) / 100))
