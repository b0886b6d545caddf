"""The `prj` command: the same code as each run.py, worded for people."""

from __future__ import annotations

import sys
from importlib import import_module
from typing import TYPE_CHECKING

from prj_core import __version__
from prj_core.errors import BadArgs
from prj_core.github import commands
from prj_core.pack import SKILLS, load_skill
from prj_core.runtime import cli
from prj_core.runtime.cli import Command, Invocation, Result
from prj_core.runtime.skill import Skill

from .skill import MODES, SKILL

if TYPE_CHECKING:
    from prj_core.github.transport import Transport

# verb: (skill, the flags that the verb stands for)
_ALIASES = {
    "run": (SKILL.name, ["--progress"]),
    "next": (SKILL.name, ["--select-only"]),
    "do": (SKILL.name, ["--do"]),
    "doctor": ("prj-setup", ["--doctor"]),
    **{mode: (SKILL.name, ["--mode", mode]) for mode in MODES},
    **{name.removeprefix("prj-"): (name, []) for name in SKILLS if name != SKILL.name},
}
# verb: the module that holds its COMMAND
_OWN = {
    "check": "check.command",
    "today": "commands.today",
    "status": "commands.status",
    "show": "commands.show",
    "demo": "demo.command",
}
VERBS = (*_ALIASES, *_OWN, *commands.VERBS)

USAGE = """\
usage: prj VERB [N] [options]        (prj VERB --help for its options)

Getting started
  check       the verdict on your working tree, a commit or a PR, with no set-up
  demo        run the real pipeline on a made-up repository, offline
  setup       configure a repository and print the crontab line
  doctor      check gh, git, the sandbox, the tests and the mail

Every day
  today       what to merge, close or answer first, and why
  do [N ...]  merge and close as it advises, after one confirmation
  run         one heartbeat; with --drain, everything that is due
  next        what a heartbeat would do
  status      who waits for whom, and why; --html for a page
  show N      the evidence on one PR

Talking back, as `/prj VERB` does in a comment
  ack N       answer a PleaseAdvise
  retest N, hold N, unhold N, reject N, prefer N, dismiss N FINDING-ID, duplicate-of N M

One PR, on your command
  watch N     what stands between it and a merge
  resolve N   repair it and merge it
  feedback N  check its reviewers' comments; --fix to act on them

One step by hand
  discover, triage N, detect-overlap N, review N, verify-claim N, plan-fix N,
  validate-adversarial N, implement-fix N, decision N, report-daily"""


def _never(call: Invocation) -> Result:
    raise AssertionError("`prj` always routes to a verb")


def route_verb(argv: list[str]) -> tuple[Command, list[str]]:
    options: list[str] = []
    rest = argv
    while rest and rest[0].startswith("--"):  # common flags may come before the verb
        count = 2 if rest[0] == "--project-root" else 1
        options, rest = [*options, *rest[:count]], rest[count:]
    verb, rest = "".join(rest[:1]), rest[1:]
    if verb not in VERBS:
        from difflib import get_close_matches

        hint = "".join(f" Did you mean `prj {near}`?" for near in get_close_matches(verb, VERBS, n=1))
        raise BadArgs(f"{verb!r} is not a verb of prj.{hint} See `prj --help`.")
    if verb in commands.VERBS:
        from .commands.orders import COMMANDS

        return COMMANDS[verb], [*rest, *options]
    if verb in _OWN:
        return import_module(f"{__package__}.{_OWN[verb]}").COMMAND, [*rest, *options]
    name, flags = _ALIASES[verb]
    loaded = SKILL if name == SKILL.name else load_skill(name, cli.likely_root(argv))
    command = cli.skill_command(loaded) if isinstance(loaded, Skill) else loaded
    if rest and not rest[0].startswith("-") and (verb in MODES or getattr(loaded, "per_pr", False)):
        rest = ["--pr", *rest]
    words = [*flags, *rest, *options]
    command, words = (command.route and command.route(words)) or (command, words)
    return command._replace(name=f"prj {verb}", script=cli.script_of(command)), words


def main(argv: list[str] | None = None, *, transport: Transport | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if not argv or argv[0] in ("-h", "--help", "help"):
        print(USAGE)
        return 0
    if argv[0] == "--version":
        print(f"prj {__version__}")
        return 0
    return cli.main(Command("prj", "", _never, route=route_verb), argv, for_people=True, transport=transport)
