"""What one JavaScript or TypeScript file exports and imports. A file that may export more is marked open."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from ....formats.syntax import child, has_token, line_of, parse, parts, text_of, type_of, walk

if TYPE_CHECKING:
    from tree_sitter import Node

DEFAULT = "default"
_VARIABLES = ("lexical_declaration", "variable_declaration")
_METHODS = ("method_definition", "method_signature", "abstract_method_signature")
_MAKES_MEMBERS = re.compile(r"\.prototype\b(?!\.\w++\.)|\(\s*+this\s*+,|\bthis\[|\bProxy\b")


class Link(NamedTuple):
    line: int
    name: str  # empty when the whole module is imported
    specifier: str = ""  # empty for a name defined in this file


@dataclass(eq=False)
class Declaration:
    line: int
    required: tuple[str, ...] | None = None  # a function's parameters, up to the last that must be given
    methods: dict[str, Declaration] | None = None  # a class's public methods
    members: frozenset[str] = frozenset()  # the names of all of a class's members, public or not
    base: str = ""


@dataclass(eq=False)
class Module:
    path: str
    exports: dict[str, Link] = field(default_factory=dict)
    stars: list[str] = field(default_factory=list)
    declared: dict[str, Declaration] = field(default_factory=dict)
    imported: dict[str, Link] = field(default_factory=dict)
    uses: list[Link] = field(default_factory=list)  # what it uses from other files
    assigned: set[str] = field(default_factory=set)  # the names of properties assigned on any object
    is_open: bool = True
    is_commonjs: bool = False
    makes_members: bool = True


def read_module(path: str, text: str) -> Module:
    root = parse(path, text)
    if root is None or root.has_error:
        return Module(path)
    module = Module(path, is_open=False, makes_members=bool(_MAKES_MEMBERS.search(text)))
    for statement in parts(root):
        if statement.type == "export_statement":
            _read_export(module, statement)
        elif statement.type == "import_statement":
            _read_import(module, statement)
        else:
            _declare(module, statement)
            _read_requires(module, statement)
    nodes = list(walk(root, "identifier", "member_expression", "shorthand_property_identifier_pattern"))
    for node in nodes:
        if node.text in (b"exports", b"module.exports"):
            _read_commonjs(module, node)
        elif node.type == "member_expression" and _assigned_to(node):
            module.assigned.add(text_of(child(node, "property")))
    module.uses += _namespace_uses(module, nodes)
    return module


def _name(node: Node | None) -> str:
    """Returns an identifier, or a string without its quotes."""
    return text_of(node)[1:-1] if type_of(node) == "string" else text_of(node)


def _identifier(node: Node | None) -> str:
    return text_of(node) if type_of(node) == "identifier" else ""


def _assigned_to(node: Node) -> Node | None:
    """Returns the assigned value if the node is the left side of `=`."""
    is_target = type_of(node.parent) == "assignment_expression" and child(node.parent, "left") == node
    return child(node.parent, "right") if is_target else None


def _read_export(module: Module, statement: Node) -> None:
    line, specifier = line_of(statement), _name(child(statement, "source"))
    inner = {each.type: each for each in parts(statement)}
    names = _declare(module, declaration) if (declaration := child(statement, "declaration")) else []
    if has_token(statement, DEFAULT):
        module.exports[DEFAULT] = Link(line, names[0] if names else _identifier(child(statement, "value")))
    elif names:
        module.exports = {name: Link(line, name) for name in names} | module.exports
    elif "export_clause" in inner:
        for each in parts(inner["export_clause"]):
            link = Link(line_of(each), _name(child(each, "name")), specifier)
            module.exports[_name(child(each, "alias")) or link.name] = link
            module.uses += [link] if specifier else []
    elif "namespace_export" in inner:
        module.exports[_name(inner["namespace_export"].children[-1])] = Link(line, "", specifier)
    elif specifier:
        module.stars.append(specifier)
        module.uses.append(Link(line, "", specifier))
    else:
        module.is_open = True


def _read_import(module: Module, statement: Node) -> None:
    if not (specifier := _name(child(statement, "source"))):
        return
    module.uses.append(Link(line_of(statement), "", specifier))
    for node in walk(statement, "import_specifier", "identifier"):
        if node.type == "import_specifier":
            name = _name(child(node, "name"))
            _bind(module, text_of(child(node, "alias")) or name, Link(line_of(node), name, specifier))
        elif (
            name_of_whole := {"import_clause": DEFAULT, "namespace_import": ""}.get(type_of(node.parent))
        ) is not None:
            _bind(module, text_of(node), Link(line_of(node), name_of_whole, specifier))


def _bind(module: Module, local: str, link: Link) -> None:
    module.imported[local] = link
    module.uses.append(link)


def _read_requires(module: Module, node: Node) -> None:
    """Records the `require` calls that always run: not those in a function, a condition or a `try`."""
    arguments = parts(child(node, "arguments"))
    if _identifier(child(node, "function")) != "require" or [each.type for each in arguments] != ["string"]:
        for each in parts(node) if not node.type.endswith(("_block", "_body", "function", "if_statement")) else ():
            _read_requires(module, each)
        return
    value = node.parent if node.parent and node.parent.type == "member_expression" else node
    link = Link(line_of(node), text_of(child(value, "property")), _name(arguments[0]))
    module.uses.append(link)
    target = child(value.parent, "name") if type_of(value.parent) == "variable_declarator" else None
    if local := _identifier(target):
        module.imported[local] = link
    for each in parts(target) if type_of(target) == "object_pattern" and not link.name else ():
        if each.type == "shorthand_property_identifier_pattern":
            _bind(module, text_of(each), link._replace(line=line_of(each), name=text_of(each)))
        elif local := _identifier(child(each, "value")):
            _bind(module, local, link._replace(line=line_of(each), name=_name(child(each, "key"))))


def _namespace_uses(module: Module, nodes: list[Node]) -> Iterator[Link]:
    """Yields uses like `util.pad` of an imported module. Skips a name that is also used alone: it may be shadowed."""
    whole = {local: link.specifier for local, link in module.imported.items() if not link.name}
    mentions = Counter(text_of(node) for node in nodes if node.type != "member_expression") if whole else Counter()
    reads = [node for node in nodes if _identifier(child(node, "object")) in whole and not _assigned_to(node)]
    mentions.subtract(text_of(child(node, "object")) for node in reads)
    for node in reads:
        if mentions[local := text_of(child(node, "object"))] == 1:
            yield Link(line_of(node), text_of(child(node, "property")), whole[local])


def _read_commonjs(module: Module, exports: Node) -> None:
    module.is_commonjs = True
    line, value, above = line_of(exports), _assigned_to(exports), exports.parent
    if above and above.type == "member_expression":
        if member := _assigned_to(above):
            module.exports[text_of(child(above, "property"))] = Link(line, _identifier(member))
    elif type_of(value) == "object" and above and type_of(above.parent) == "expression_statement":
        for entry in parts(value):
            is_shorthand = entry.type == "shorthand_property_identifier"
            key = entry if is_shorthand else child(entry, "key") or child(entry, "name")
            if key is None or key.type == "computed_property_name":
                module.is_open = True
            else:
                module.exports[_name(key)] = Link(
                    line_of(key), text_of(key) if is_shorthand else _identifier(child(entry, "value"))
                )
    else:
        module.is_open = True
        if value:
            names = _declare(module, value) if value.type == "class" else []
            module.exports[DEFAULT] = Link(line, names[0] if names else _identifier(value))


def _declare(module: Module, node: Node) -> list[str]:
    """Records what the statement declares, and returns the names."""
    if node.type in (*_VARIABLES, "ambient_declaration"):
        return [name for each in parts(node) for name in _declare(module, each)]
    if (name := child(node, "name")) is None:
        return []
    if name.type.endswith("_pattern"):
        bound = walk(name, "identifier", "shorthand_property_identifier_pattern")
        return [text_of(each) for each in bound if child(each.parent, "right") != each]
    value = child(node, "value") if node.type == "variable_declarator" else node
    if text_of(name) in module.declared or value is None:  # an overload, or a merged interface
        declaration = Declaration(line_of(name))
    elif type_of(child(value, "body")) == "class_body":
        declaration = _read_class(value, line_of(name))
    else:
        is_typed_otherwise = child(node, "type") is not None  # as in `const f: Handler = (a) => a`
        declaration = Declaration(line_of(name), None if is_typed_otherwise else _required(value))
    module.declared[text_of(name)] = declaration
    return [text_of(name)]


def _required(function: Node) -> tuple[str, ...] | None:
    if (parameters := child(function, "parameters")) is None:
        return None
    names, count = [], 0
    for each in parts(parameters):
        pattern = child(each, "pattern")
        if type_of(pattern) != "this":
            names.append(_identifier(pattern))
            may_be_void = text_of(child(each, "type")).endswith("void") and "=>" not in text_of(each)
            is_optional = child(each, "value") or type_of(pattern) == "rest_pattern" or may_be_void
            count = len(names) if each.type == "required_parameter" and not is_optional else count
    return tuple(names[:count])


def _read_class(node: Node, line: int) -> Declaration:
    heritage = next((parts(each)[0] for each in parts(node) if each.type == "class_heritage"), None)
    base = child(heritage, "value") or (None if type_of(heritage) == "implements_clause" else heritage)
    if base and base.type != "identifier":
        return Declaration(line)
    methods: dict[str, Declaration] = {}
    members = set()
    for member in parts(child(node, "body")):
        name = _name(child(member, "name") or child(member, "property"))
        members.add(name)
        if name == "constructor":  # TypeScript's parameters can declare properties
            members |= {text_of(child(each, "pattern")) for each in parts(child(member, "parameters"))}
        is_hidden = name[:1] in "_#[" or any(text_of(each) in ("private", "protected") for each in parts(member)[:1])
        if member.type in _METHODS and not is_hidden:
            is_plain = name not in methods and not has_token(member, "get", "set")
            methods[name] = Declaration(line_of(member), _required(member) if is_plain else None)
    return Declaration(line, methods=methods, members=frozenset(members), base=text_of(base))
