"""What every run.py shares: the common flags, one JSON object on stdout, and the exit code."""

from __future__ import annotations

import argparse
import atexit
import gc
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeVar

from ..config import load_config
from ..context import Context, open_context
from ..errors import EXIT_CODES, BadArgs
from ..pack import SKILLS, find_skill, load_skill
from ..queue.phases import DISCOVER, REVIEW_PR, SETTLE_FIX, Action
from ..runlog import RunLog
from ..workspace import Workspace, find_root
from . import next_steps
from .next_steps import Next
from .open_tasks import TaskIsOpen
from .skill import Request, Skill

if TYPE_CHECKING:
    from ..github.transport import Transport

T = TypeVar("T")
Result = dict[str, Any]


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str) -> None:
        super().__init__(prog=prog, description=description, allow_abbrev=False)
        self.add_argument(
            "--project-root", metavar="DIR", help="the folder that holds _bmad/ (default: found upward from here)"
        )
        self.add_argument("--dry-run", action="store_true", help="change nothing but the run log")
        self.add_argument("--verbose", action="store_true", help="copy the run log to stderr")
        self.add_argument("--json", action="store_true", help="print one JSON object, as run.py always does")

    def error(self, message: str) -> NoReturn:
        raise BadArgs(f"{message}. See `{self.prog} --help`.")


class Invocation(NamedTuple):
    args: argparse.Namespace
    workspace: Workspace
    log: RunLog
    transport: Transport | None = None  # replaces gh as the transport to GitHub

    @contextmanager
    def context(self, *, read_only: bool = False) -> Iterator[Context]:
        config, warnings = load_config(self.workspace.root)
        for warning in warnings:
            print(f"prj: {warning}", file=sys.stderr)
        if not (read_only or self.args.dry_run):
            self.workspace.ensure_tree()
        with open_context(self.workspace, config, self.log, dry_run=self.args.dry_run, transport=self.transport) as ctx:
            if self.is_exchange:
                from .caller_agent import with_caller

                ctx = with_caller(ctx, self.args.answer)
            yield ctx

    @property
    def is_exchange(self) -> bool:
        return bool(getattr(self.args, "emit_task", False) or getattr(self.args, "answer", None))


class Command(NamedTuple):
    """Anything that can be started from a command line. `describe` turns a result into text for `prj` to print."""

    name: str
    description: str
    run: Callable[[Invocation], Result]
    add_arguments: Callable[[argparse.ArgumentParser], None] | None = None
    describe: Callable[[Result], str] | None = None
    route: Callable[[list[str]], tuple[Command, list[str]] | None] | None = None  # hands over to another command
    script: Next | None = None  # the run.py and flags that start this command, if its name does not imply them
    workspace: Callable[[], Workspace] | None = None  # for a command that must not write under the project root


def main(
    command: Command | Skill,
    argv: Sequence[str] | None = None,
    *,
    for_people: bool = False,
    transport: Transport | None = None,
) -> int:
    """Runs the command, prints its result and returns the exit code. A result may set its own `exit_code`."""
    command = skill_command(command) if isinstance(command, Skill) else command
    argv = sys.argv[1:] if argv is None else argv
    log = None
    # Imports and JSON make many objects but no garbage. GC, here and at exit, would be a sixth of an idle heartbeat.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        if command.route and (routed := command.route(list(argv))):
            command, argv = routed
        parser = Parser(command.name, command.description)
        if command.add_arguments:
            command.add_arguments(parser)
        args = parser.parse_args(argv)
        workspace = command.workspace() if command.workspace else Workspace.at(find_root(args.project_root))
        is_watched = getattr(args, "progress", False)
        log = RunLog(workspace, verbose=args.verbose, shows_progress=is_watched or (for_people and sys.stderr.isatty()))
        result = command.run(Invocation(args, workspace, log, transport))
    except TaskIsOpen as stop:
        from .caller_agent import task_result

        result = task_result(workspace, stop, getattr(args, "answer", None))
    except KeyboardInterrupt:
        result = {"status": "error", "reason": "Interrupted. The next run carries on from here."}
    except Exception as error:
        from .failures import as_prj_error

        log = log or RunLog(command.workspace() if command.workspace else Workspace.at(likely_root(argv)))
        failure = as_prj_error(error, log)
        result = {"status": failure.status, "reason": str(failure)}
        log.write("failure", skill=command.name, **result)

    if result["status"] in EXIT_CODES:
        print(f"prj: {result.get('reason')}", file=sys.stderr)
    if not for_people or "--json" in argv:
        print(json.dumps(_with_summary_and_next(command, list(argv), result)))
    elif words := _describe(command, result):
        print(words.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding))
    return int(result.get("exit_code", EXIT_CODES.get(result["status"], 0)))


def _with_summary_and_next(command: Command, argv: list[str], result: Result) -> Result:
    script, root = command.script or script_of(command), likely_root(argv)
    running = Next(script.skill, (*script.flags, *(word for word in argv if word != "--json")))
    summary = result.get("summary") or result.get("reason") or _describe(command, result).partition("\n")[0]
    return result | {"summary": summary, "next": next_steps.next_command(result, running, root)}


def script_of(command: Command) -> Next:
    """Derives the script from a name such as `prj-orchestrator --mode watch`. A verb such as `prj ack` has none."""
    first, *rest = command.name.split()
    return Next(first, tuple(rest)) if first in SKILLS else Next("")


def add_exchange_arguments(parser: argparse.ArgumentParser) -> None:
    exchange = parser.add_mutually_exclusive_group()
    exchange.add_argument("--emit-task", action="store_true", help="print the model's task, for you to answer")
    exchange.add_argument("--answer", metavar="FILE", type=Path, help="your JSON answer, with the task's id")


def describe_action(result: Result) -> str:
    from ..text import one_line

    subject = " ".join(str(part) for part in (result.get("pr") and f"#{result['pr']}", result.get("skill")) if part)
    outcome = "; ".join(result[key] for key in ("summary", "reason") if result.get(key))
    status = "" if result["status"] == "ok" else f"[{result['status']}] "
    return one_line(f"{subject}: {status}{outcome}" if subject else f"{status}{outcome}", 600)


def flag(read: Callable[[str], T]) -> Callable[[str], T]:
    """Wraps a reader from config/values.py as an argparse `type`."""

    def parse(text: str) -> T:
        try:
            return read(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse


def pr_number(text: str) -> int:
    digits = text.removeprefix("#")
    if not (digits.isascii() and digits.isdigit() and 0 < int(digits) < 2**31):
        raise argparse.ArgumentTypeError(f"{text!r} is not a PR number")
    return int(digits)


def skill_command(skill: Skill) -> Command:
    def add_arguments(parser: argparse.ArgumentParser) -> None:
        if skill.per_pr:
            parser.add_argument(
                "--pr", "--pr-number", type=pr_number, required=True, metavar="N", help="the PR's number"
            )
        if skill.modes:
            parser.add_argument("--mode", choices=skill.modes, default=None)
        if skill.asks_model:
            add_exchange_arguments(parser)
        if skill.add_arguments:
            skill.add_arguments(parser)

    return Command(skill.name, skill.description, lambda call: _run_by_hand(skill, call), add_arguments, _describe_step)


def _describe_step(result: Result) -> str:
    from ..text.terminal import describe_finding

    if result["status"] in EXIT_CODES:
        return ""
    return "\n\n".join([describe_action(result), *map(describe_finding, result.get("findings", ()))])


def _run_by_hand(skill: Skill, call: Invocation) -> Result:
    from .executor import execute

    options = vars(call.args)
    with call.context() as ctx:
        if not skill.per_pr:
            with ctx.hold(skill.name):
                result = execute(ctx, skill, Request(options.get("mode"), None, options, by_hand=True))
            return result | ({"next": next_steps.DRAIN} if result.get("added") or result.get("updated") else {})
        if skill.name == REVIEW_PR.skill and (failure := _discover(ctx, options["pr"])):
            return failure
        number = ctx.store.read().entry(options["pr"]).pr_number  # an unknown PR leaves no lock file behind
        with ctx.hold(number):
            if skill.name != SETTLE_FIX.skill and not (call.is_exchange or ctx.dry_run):
                _settle_fixes(ctx, number)
            request = Request(options.get("mode"), ctx.store.read().entry(number), options, by_hand=True)
            if call.is_exchange:
                from .caller_agent import run_exchange

                result = run_exchange(ctx, skill, request)
            else:
                result = execute(ctx, skill, request)
            entry = ctx.store.read().entry(number)
        is_early = result["status"] == "deferred" and "reason" not in result  # another step comes first
        if "task" in result or not (is_early or result["status"] in ("ok", "idle", "already-decided")):
            return result
        if options.get("emit_task"):  # there is no task, so the step can run
            return result | {"next": next_steps.by_hand(Action(skill.name, request.mode), number)}
        if ctx.config.publish and (why := next_steps.why_unpublished(entry)):
            result["summary"] = f"{result['summary'].rstrip('.')}. {why}"
        return result | {"next": next_steps.after_step(entry, publishes=ctx.config.publish)}


def _discover(ctx: Context, number: int) -> Result | None:
    """Sweeps until the queue has this PR, or GitHub has no more. Returns the result of a sweep that failed."""
    from .executor import execute

    root = ctx.workspace.root
    while not (ctx.dry_run or ctx.store.read().get(number)) and find_skill(DISCOVER.skill, root):
        with ctx.hold(DISCOVER.skill):
            result = execute(ctx, load_skill(DISCOVER.skill, root), Request(by_hand=True))
        if result["status"] != "ok":
            return result
        if not result["added"]:
            break
    return None


def _settle_fixes(ctx: Context, number: int) -> None:
    """Runs a pending SETTLE_FIX action. It delays the verdict, and nobody would think to run it by hand."""
    from .executor import execute

    entry, root = ctx.store.read().entry(number), ctx.workspace.root
    if SETTLE_FIX in entry.progress.errands and find_skill(SETTLE_FIX.skill, root):
        execute(ctx, load_skill(SETTLE_FIX.skill, root), Request(SETTLE_FIX.mode, entry, by_hand=True))


def _describe(command: Command, result: Result) -> str:
    is_bare_failure = result.keys() <= {"status", "reason", "next"}
    if "task" in result:
        return f"{describe_action(result)} --json shows the task."
    if result["status"] in EXIT_CODES and (is_bare_failure or not command.describe):
        return ""
    return (describe_action if is_bare_failure or not command.describe else command.describe)(result)


def likely_root(argv: Sequence[str]) -> Path:
    """The project root, from a command line that is not parsed yet, or cannot be."""
    words = [part for word in argv for part in (word.split("=", 1) if word.startswith("--project-root=") else [word])]
    given = words[words.index("--project-root") + 1 :][:1] if "--project-root" in words else []
    return find_root(given[0] if given and Path(given[0]).is_dir() else None)
