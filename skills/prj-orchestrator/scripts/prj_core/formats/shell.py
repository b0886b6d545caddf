"""Splits a shell script into simple commands, each with its folder and whether its failure fails the script."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

from .syntax import DEEPEST, child, parse, parts, text_of, type_of, walk

if TYPE_CHECKING:
    from tree_sitter import Node

PIPED_INPUT = "$UNKNOWN"  # appended to a command that reads a pipe, since xargs turns its input into arguments
_SIMPLE = ("command", "declaration_command", "unset_command", "variable_assignment", "variable_assignments")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_CHANGES_THE_SHELL = ("cd", "pushd", "popd", "set", "source", ".")
_MOST_STEPS = 20_000  # functions that call each other can multiply the work
_MOST_REPARSES = 10
_LINE_END = re.compile(rb"[ \t]*+(?:(?<=[ \t])#.*)?\n")
# The grammar cannot parse `ruff@1.2`, tox's `{envpython}` or a workflow's `${{ x }}`. They are swapped for private-use
# characters, which it reads as part of a word.
_UNPARSABLE = re.compile(r"(?<=\w)@|(?<!\$)\{\w+\}|\$\{\{[^{}\n]*\}\}")
_DISGUISE = {code: 0xF0000 + code for code in range(128)}
_UNDISGUISE = {disguised: code for code, disguised in _DISGUISE.items()}


@dataclass(frozen=True)
class ShellCommand:
    words: tuple[str, ...]  # as written, with quotes and leading assignments, and without redirections
    folder: str
    decides: bool  # if it fails, so does the script
    is_read: bool  # if it prints anything, the script fails


def commands_in(script: str, folder: str = ".", *, stops_at_failure: bool = True) -> list[ShellCommand]:
    """Returns the commands in running order, or none past a size limit. `stops_at_failure` means `-e`."""
    root = _parse(script)
    if root is None:
        return []
    return list(_Reader(root).read(root, _Shell(folder, stops_at_failure), _Position()))


def and_chain(line: str) -> list[str]:
    """Splits `a && b && c`. Returns the line whole if it is more complex, or if a part changes the shell's state."""
    root = parse(".sh", line)
    if root is None or root.has_error or len(parts(root)) != 1:
        return [line]
    cuts, source = [], line.encode(errors="replace")
    for node in walk(root):
        cuts += [each.start_byte for each in node.children if each.type == "&&"]
        is_more = node.type.endswith(("subshell", "substitution", "_statement", "declaration_command", "comment"))
        if (
            (is_more and node.type != "redirected_statement")
            or any(each.type in ("||", "&", ";") for each in node.children)
            or (node.type == "command_name" and text_of(node) in _CHANGES_THE_SHELL)
            or (node.type == "variable_assignment" and type_of(node.parent) != "command")
        ):
            return [line]
    starts, ends = [0, *(cut + 2 for cut in sorted(cuts))], [*sorted(cuts), len(source)]
    return [source[start:end].decode().strip() for start, end in zip(starts, ends, strict=True)]


def statements_of(script: str) -> list[str]:
    """Splits a script into its top-level statements, and each `a && b` into two."""
    root = _parse(script)
    pending, found = [each for each in parts(root) if each.type != "comment"][::-1], []
    while pending:
        node = pending.pop()
        if node.type == "list" and all(each.type != "||" for each in node.children):
            pending += parts(node)[::-1]
        else:
            found.append(text_of(node).translate(_UNDISGUISE) + (" &" if type_of(node.next_sibling) == "&" else ""))
    return found


def changes_the_shell(statement: str) -> bool:
    """Whether a statement only sets the folder, an option, a variable or a function, for those after it."""
    nodes = parts(_parse(statement))
    if not nodes or nodes[0].type in (*_SIMPLE[1:], "function_definition"):
        return bool(nodes)
    only_assigns = nodes[0].type in ("if_statement", "case_statement") and not any(walk(nodes[0], "command"))
    return only_assigns or statement.partition(" ")[0] in _CHANGES_THE_SHELL


def in_folder(folder: str, command: str) -> str:
    """Returns a line that runs the command there. `split_folder` undoes it."""
    inner, rest = split_folder(command)
    folder = posixpath.normpath(posixpath.join(folder, inner))
    return rest if folder == "." else f"cd {shlex.quote(f'./{folder}' if folder[0] == '-' else folder)} && {rest}"


def split_folder(command: str) -> tuple[str, str]:
    match = re.fullmatch(r"cd ([\w@%+=:,./-]+|'[^']+') && (.*)", command, re.S)
    return (plain(match[1]), match[2]) if match else ("", command)


def words(command: str) -> list[str]:
    """Returns one command's words without their quotes, or an empty list if a quote is not closed."""
    try:
        return shlex.split(command, comments=True)
    except ValueError:
        return []


@lru_cache(maxsize=1024)  # each leg of a matrix repeats the same words
def plain(word: str) -> str:
    """Returns a shell word without its quotes."""
    return "".join(words(word)[:1])


@dataclass
class _Shell:
    """The shell state that a command can change for later ones. A subshell gets a copy."""

    folder: str
    stops_at_failure: bool
    pipefail: bool = False
    earlier_folders: tuple[str, ...] = ()
    functions: dict[str, Node] = field(default_factory=dict)

    def obey(self, program: str, arguments: Sequence[str]) -> None:
        if program == "popd" or (program == "cd" and arguments == ["-"]):
            *earlier, self.folder = self.earlier_folders or (self.folder,)
            self.earlier_folders = tuple(earlier)
        elif program in ("cd", "pushd") and arguments:
            self.earlier_folders += (self.folder,)
            self.folder = posixpath.normpath(posixpath.join(self.folder, arguments[-1]))
        elif program == "set":
            for flags, following in zip(arguments, [*arguments[1:], ""], strict=False):
                if not re.fullmatch(r"[-+][a-zA-Z]+", flags):
                    continue
                option = following if "o" in flags else ""
                if "e" in flags or option == "errexit":
                    self.stops_at_failure = flags[0] == "-"
                if option == "pipefail":
                    self.pipefail = flags[0] == "-"


@dataclass(frozen=True)
class _Position:
    """What the statements around a command do with its exit status, input and output."""

    is_result: bool = True  # its status propagates, so its failure fails the script
    obeys_errexit: bool = True  # `set -e` ignores conditions, and all but the end of an `&&` or `||` list
    is_piped_to: bool = False
    is_captured: bool = False  # its output goes to a pipe or a substitution
    depth: int = 0

    def ignored(self, *, unless: bool = False) -> _Position:
        return replace(self, is_result=unless, obeys_errexit=False)


class _Reader:
    def __init__(self, root: Node) -> None:
        self._steps_left = _MOST_STEPS
        exits = (words for words in map(_words, walk(root, "command")) if words[:1] == ("exit",))
        self._exit_variables = {name for words in exits for name in re.findall(r"\$\{?(\w+)", " ".join(words))}
        self._judges_output = self._exits_with_failure(root) or any(map(_tests_output, walk(root)))

    def read(self, node: Node, shell: _Shell, position: _Position) -> Iterator[ShellCommand]:
        self._steps_left -= 1
        if self._steps_left < 0 or position.depth > DEEPEST:
            return
        position, inner = replace(position, depth=position.depth + 1), parts(node)
        if node.type in _SIMPLE:
            yield from self._simple(node, shell, position)
        elif node.type == "function_definition":
            shell.functions[text_of(child(node, "name"))] = child(node, "body") or inner[-1]
        elif node.type == "list" and len(inner) == 2:
            is_or = any(each.type == "||" for each in node.children)
            yield from self.read(
                inner[0], shell, position.ignored(unless=self._left_decides(inner[1], shell, position, is_or))
            )
            yield from self.read(inner[1], shell, position)
        elif node.type == "pipeline":
            yield from self._pipeline(inner, shell, position)
        elif node.type == "redirected_statement":
            yield from self._redirected(node, shell, position)
        elif node.type == "negated_command":  # counts only as a condition: `if ! lint; then exit 1; fi`
            yield from self._sequence(
                inner, shell, position.ignored(unless=position.is_result and not position.obeys_errexit)
            )
        elif node.type in ("if_statement", "elif_clause", "while_statement"):
            end = next((each.start_byte for each in node.children if each.type in ("then", "do_group")), 0)
            body = [each for each in inner if each.start_byte >= end]
            condition = position.ignored(unless=any(map(self._exits_with_failure, body)))
            yield from self._sequence(inner[: len(inner) - len(body)], shell, condition)
            yield from self._sequence(body, shell, position)
        elif node.type in _SUBSTITUTIONS:
            is_assigned = (
                type_of(node.parent) == "variable_assignment"
                and type_of(node.parent and node.parent.parent) not in _SIMPLE
            )
            captured = replace(position.ignored(unless=is_assigned and _decides(shell, position)), is_captured=True)
            yield from self._sequence(inner, replace(shell), replace(captured, is_piped_to=False))
        elif node.type == "subshell":
            yield from self._sequence(inner, replace(shell), replace(position, is_result=_decides(shell, position)))
        else:
            yield from self._sequence(inner, shell, position)

    def _sequence(self, nodes: Sequence[Node], shell: _Shell, position: _Position) -> Iterator[ShellCommand]:
        for node, following in zip(nodes, [*nodes[1:], None], strict=False):
            if type_of(node.next_sibling) == "&":
                node_position = position.ignored()
            elif following is None or following.type in ("else_clause", "elif_clause", "case_item"):
                node_position = position
            else:
                node_position = replace(
                    position, is_result="$?" in text_of(following) and self._exits_with_failure(following)
                )
            yield from self.read(node, shell, node_position)

    def _simple(self, node: Node, shell: _Shell, position: _Position) -> Iterator[ShellCommand]:
        written = _words(node)
        program, *arguments = [plain(word) for word in written] or [""]
        if program in shell.functions:
            yield from self.read(
                shell.functions[program], shell, replace(position, is_result=_decides(shell, position))
            )
        elif program in ("cd", "pushd", "popd", "set"):
            shell.obey(program, arguments)
        elif program:
            all_words = (*written, PIPED_INPUT) if position.is_piped_to else written
            yield ShellCommand(
                all_words, shell.folder, _decides(shell, position), position.is_captured and self._judges_output
            )
        for substitution in _outermost_substitutions(node):
            yield from self.read(substitution, shell, position)

    def _pipeline(self, stages: Sequence[Node], shell: _Shell, position: _Position) -> Iterator[ShellCommand]:
        for index, stage in enumerate(stages):
            stage_position = replace(position, is_piped_to=position.is_piped_to or index > 0)
            if index < len(stages) - 1:
                stage_position = replace(
                    stage_position.ignored(unless=shell.pipefail and _decides(shell, position)), is_captured=True
                )
            yield from self.read(stage, replace(shell), stage_position)

    def _redirected(self, node: Node, shell: _Shell, position: _Position) -> Iterator[ShellCommand]:
        """Reads a redirected command. The grammar nests the rest of a `<<EOF` line inside the redirection."""
        body = child(node, "body")
        heredoc = next((each for each in parts(node) if each.type == "heredoc_redirect"), None)
        piped_to = next((parts(each) for each in parts(heredoc) if each.type == "pipeline"), [])
        if body and (right := child(heredoc, "right")):
            is_or = text_of(child(heredoc, "operator")) == "||"
            yield from self.read(
                body, shell, position.ignored(unless=self._left_decides(right, shell, position, is_or))
            )
            yield from self.read(right, shell, position)
        elif body:
            yield from (
                self._pipeline([body, *piped_to], shell, position) if piped_to else self.read(body, shell, position)
            )

    def _left_decides(self, right: Node, shell: _Shell, position: _Position, is_or: bool) -> bool:
        """Whether a failure on the left of `&&` or `||` fails the script."""
        if not is_or:
            return position.is_result
        return (
            _decides(shell, position)
            if text_of(right) == "false"
            else self._exits_with_failure(shell.functions.get("".join(_words(right)[:1]), right))
        )

    def _exits_with_failure(self, node: Node) -> bool:
        """Whether it exits with a failure, or sets a variable that the script later exits with."""
        for each in walk(node, "command", "variable_assignment"):
            program, *arguments = _words(each) or [""]
            if program == "false" or (program in ("exit", "return") and arguments != ["0"]):
                return True
            if text_of(child(each, "name")) in self._exit_variables and text_of(child(each, "value")) != "0":
                return True
        return False


@lru_cache(maxsize=64)
def _parse(script: str) -> Node | None:
    """Parses the script. The grammar may read the line after `a | b | c` as arguments, so we add `;` and reparse."""
    script = script.replace("\r\n", "\n").removeprefix("\ufeff")
    source = _UNPARSABLE.sub(lambda match: match[0].translate(_DISGUISE), f"{script}\n").encode(errors="replace")
    for _ in range(_MOST_REPARSES):
        root = parse(".sh", source.decode())
        ends = [
            word.end_byte
            for node in (walk(root, *_SIMPLE, "file_redirect") if root else ())
            for word in [each for each in node.children if each.type != "comment"][:-1]
            if _LINE_END.match(source, word.end_byte)
        ]
        if not ends:
            break
        source = b";".join(source[start:end] for start, end in pairwise([0, *sorted(set(ends)), len(source)]))
    return root


def _decides(shell: _Shell, position: _Position) -> bool:
    return position.is_result or (shell.stops_at_failure and position.obeys_errexit)


def _words(node: Node) -> tuple[str, ...]:
    found = [node] if node.type == "variable_assignment" else node.children
    while not node.next_sibling and node.parent and node.parent.type in ("list", "pipeline"):
        node = node.parent
    if (redirect := node.next_sibling) and redirect.type == "file_redirect":
        found = [*found, *redirect.children_by_field_name("destination")[1:]]  # the arguments in `a >log -x`
    texts = (text_of(each) for each in found if not each.type.endswith(("redirect", "comment")))
    return tuple(text.strip("\n").translate(_UNDISGUISE) for text in texts)


def _tests_output(node: Node) -> bool:
    """Whether the node checks a program's output: `test -z "$(x)"`, `diff <(x) y` or `! x | grep .`."""
    if node.type == "command":
        written = _words(node)
        return written[:2] == ("test", "-z") or (written[:1] == ("diff",) and "<(" in text_of(node))
    return node.type == "negated_command" or (node.type == "test_operator" and text_of(node) == "-z")


def _outermost_substitutions(node: Node) -> Iterator[Node]:
    for each in node.named_children:
        yield from [each] if each.type in _SUBSTITUTIONS else _outermost_substitutions(each)


def split_options(arguments: Iterable[str]) -> list[str]:
    """Makes two words of each `--name=value`."""
    return [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
