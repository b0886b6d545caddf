"""Only a person's own words count, for commands, holds, claimed issues and claims alike."""

from dataclasses import replace

import pytest

from prj_core.claims.comments import is_dropped
from prj_core.formats.markdown import MOST_CHARS
from prj_core.github.commands import orders
from prj_core.github.holds import find_hold
from prj_core.github.issues import claimed_issues
from prj_core.model.pulls import Comment, Person, PullRequest, Source
from prj_core.text.comments import UNREADABLE, parse_comment
from prj_triage.comment_rules import ACTIONABLE, classify

OWNER, AUTHOR = Person("owner", association="OWNER"), Person("contributor")
OUTLOOK = (
    "From: Eve <notifications@github.com>\nSent: Monday, May 4, 2026 9:12 AM\nTo: example/project\nSubject: Re: it"
)

BORROWED = [
    "> {}",
    "> Someone said\n{}",
    "- A list\n\n  > {}",
    "<blockquote>\n\n{}\n\n</blockquote>",
    '<blockquote class="x"><p>{}</p></blockquote>',
    "~~{}~~",
    "~~Earlier:\n{}~~",
    "<del>\n\n{}\n\n</del>",
    "<details><summary>Upstream's notes</summary>\n\n{}\n\n</details>",
    "<DETAILS>\n{}\n</DETAILS>",
    "`{}`",
    "```\n{}\n```",
    "- ```\n  {}\n  ```",
    "Like so:\n\n    {}",
    "<pre>\n{}\n</pre>",
    "<code>{}</code>",
    "<!--\n\n{}\n\n-->",
    "<!-- never closed\n\n{}",
    "- [ ] {}",
    "1. [ ] A choice\n   {}",
    f"Thanks.\n\n________________________________\n{OUTLOOK}\n\n{{}}",
    f"Thanks.\n{OUTLOOK}\n{{}}",
    "Thanks.\n\n**From:** Eve\n\n**Sent:** Monday\n\n{}",
    "Thanks.\n\n-----Original Message-----\n{}",
    "Danke.\n\nVon: Eve ***@***.***>\nGesendet: Montag, 4. Mai 2026 09:12\nAn: example/project\n\n{}",
    "Merci.\n\nDe : Eve\nEnvoyé : lundi 4 mai 2026 09:12\nÀ : example/project\nObjet : Re: [example/project] It (PR #1)\n\n{}",
    '好的\n\n---原始邮件---\n发件人: ***@***.***>\n发送时间: 2026年5月4日(周一) 上午9:12\n收件人: "example"\n\n{}',
    "Thanks.\n\nOn Mon, May 4, 2026 at 9:12 AM Eve ***@***.***> wrote:\n\n{}",
    "Thanks.\n\nOn Mon, May 4, 2026 at 9:12 AM Eve <notifications@github.com>\nwrote:\n{}",
    "Kiitos.\n\nma 4.5.2026 klo 9.12 Eve (***@***.***) kirjoitti:\n\n{}",
    "Thanks.\n\n-- \n{}",
    "Thanks.\n\nSent from my iPhone\n\n{}",
]
OWN = [
    "{}",
    "\ufeff{}",
    "> Quoted.\n\n{}",
    "> [!WARNING]\n> {}",
    "- ```\n  code\n  ```\n\n{}",
    "1. ```py\n   f()\n   ```\n2. Then this\n\n{}",
    "<details><summary>Log</summary>\n\nA log.\n\n</details>\n{}",
    "<details open><summary>Why</summary>\n\n{}\n\n</details>",
    "~~Earlier words.~~\n{}",
    "It takes ~5 s, or ~6 s.\n{}",
    "The <code> tag is fine.\n\n{}",
    "- [ ] A choice\n\n{}",
    "On Mon, May 4, 2026 at 9:12 AM Eve ***@***.***> wrote:\n\n> Is it fine?\n\n{}",
    f"{{}}\n\n{OUTLOOK}\n\nEarlier words.",
    f"```\n{OUTLOOK}\n```\n\n{{}}",
    "From: 1.2\nTo: 1.3\n\n{}",
    "Author: Eve <eve@example.org>\nDate: 2026-05-04\n\n{}",
    "At 9:12 on 2026-05-04 the log had this:\n\n{}",
]


def comment(body, by=OWNER, number=1, **fields):
    return Comment(Source.DISCUSSION, number, by, body, f"2026-05-04T10:{number:02}:00Z", **fields)


def pull(*comments, **fields):
    return PullRequest(1, "head", comments=comments, **{"author": AUTHOR} | fields)


def what_counts(form):
    report = comment(form.format("This crashes on an empty list."))
    return {
        "command": bool(orders(pull(comment(form.format("/prj reject"))), ())),
        "hold": bool(find_hold(pull(comment(form.format("Do not merge."))), ())),
        "description's hold": bool(find_hold(pull(body=form.format("Do not merge.")), ())),
        "issue": bool(claimed_issues(pull(body=form.format("Fixes #7"), linked_issues=(7,)))),
        "claim": classify(report, parse_comment(report.body), pull()).classification == ACTIONABLE,
    }


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("form", BORROWED + OWN)
def test_every_reader_agrees_on_whose_words_they_are(form, newline):
    counts = what_counts(form.replace("\n", newline))
    assert counts == dict.fromkeys(counts, form in OWN)


def test_a_command_keeps_an_argument_in_code():
    assert [each.arguments for each in orders(pull(comment("/prj dismiss `secret-12ab`")), ())] == [("secret-12ab",)]


def test_folded_code_is_still_evidence():
    text = parse_comment("It crashes.\n<details><summary>Test</summary>\n\n```py\nassert f()\n```\n\n</details>")
    assert [block.code for block in text.blocks] == ["assert f()\n"]


@pytest.mark.parametrize("robot", [Person("dependabot", is_bot=True), Person("pyup-bot")])
def test_a_robots_description_holds_nothing_and_claims_only_what_github_links(robot):
    bump = pull(
        author=robot, body="Commits:\n\n- abc123 [DO NOT MERGE] Try it\n- Fixes #8\n\nFixes #7", linked_issues=(7,)
    )
    assert (find_hold(bump, ()), claimed_issues(bump)) == (None, [7])
    assert find_hold(replace(bump, title="[DO NOT MERGE] Bump"), ()).where == "title"


@pytest.mark.parametrize(
    ("body", "is_held"),
    [
        ("Do not merge until all checks have passed", False),
        ("**Please don't merge before CI is green.**", False),
        ("This PR should not be merged unless the build succeeds.", False),
        ("Do not merge until the checks in #12 have passed", True),
        ("Do not merge until it is approved.", True),
        ("Do not merge until the migration has run.", True),
        ("Do not merge until all checks have passed.\n\n_Do not merge._", True),
    ],
)
def test_a_reminder_of_what_every_pr_waits_for_is_no_hold(body, is_held):
    assert bool(find_hold(pull(body=body), ())) is is_held


@pytest.mark.parametrize(
    ("title", "body", "linked", "claimed"),
    [
        ('Revert "Fix #7: guard the mean"', "Reverts example/project#9", (), []),
        ("Revert “Fix #7”", "", (7,), []),
        ("revert: fix #7", "", (), []),
        ("Go back", "This reverts the fix for #7.", (), []),
        ('Revert "Fix #7"', "Fixes #8", (8,), [8]),
        ("Revert the cache to fix #7", "", (), [7]),
        ("Guard the mean", "", (7,), [7]),
        ("Guard the mean", "Closes https://github.com/example/project/issues/7", (7,), [7]),
    ],
)
def test_a_revert_claims_none_of_what_it_undoes(title, body, linked, claimed):
    assert claimed_issues(pull(title=title, body=body, linked_issues=linked)) == claimed


def test_a_title_that_quotes_a_hold_is_not_held():
    assert [find_hold(pull(title=title), ()) for title in ('Revert "[WIP] Parser"', 'Revert "DO NOT MERGE: x"')] == [
        None
    ] * 2


@pytest.mark.parametrize(
    "body", ["a" * (MOST_CHARS + 1), "> " * 5000 + "a", "- " * 5000 + "a", "<details>" * 5000], ids=len
)
def test_what_is_too_long_or_too_deep_is_refused(body):
    assert parse_comment(f"/prj hold\n\n{body}").flag == UNREADABLE


REPORT = comment("`mean([])` crashes for me.")


@pytest.mark.parametrize(
    ("words", "is_withdrawn"),
    [
        ("Sorry, that was my mistake.", True),
        ("Never mind, I was on an old branch.", True),
        ("False alarm: the crash was caused by my stale venv.", True),
        ("My bad, it crashes because I passed the wrong thing.", True),
        ("Please disregard.", True),
        ("I can't reproduce it any more.", True),
        ("Maybe it's my mistake, could you check?", False),
        ("It is not my mistake.", False),
        ("My mistake, it crashes on `[None]`.", False),
        ("My bad about the version. It still happens.", False),
        ("> That was my mistake.\n\nNo worries.", False),
        ("Any news?", False),
    ],
)
def test_a_reporter_can_take_a_report_back(words, is_withdrawn):
    later = comment(words, number=2)
    assert is_dropped(REPORT, pull(REPORT, later)) is is_withdrawn
    assert is_dropped(later, pull(REPORT, later)) is is_withdrawn
    assert not is_dropped(REPORT, pull(REPORT, replace(later, author=AUTHOR)))
    assert not is_dropped(REPORT, pull(later, REPORT))
    assert not is_dropped(REPORT, pull(REPORT, replace(later, thread_id="another")))


def test_a_report_is_taken_back_by_an_edit():
    edited = comment(f"{REPORT.body}\n\nEDIT: never mind, my mistake.")
    assert is_dropped(edited, pull(edited))


@pytest.mark.parametrize(
    ("second", "words", "dropped"),
    [
        ("`add(1, None)` raises too.", "My mistake.", [False, True]),
        ("`add(1, None)` raises too.", "`mean` was my mistake.", [True, False]),
        ("Could `add` be renamed?", "The crash was my mistake.", [True, False]),
    ],
)
def test_taking_one_comment_back_leaves_another(second, words, dropped):
    said = pull(REPORT, comment(second, number=2), comment(words, number=3))
    assert [is_dropped(each, said) for each in said.comments[:2]] == dropped
