"""The kinds of GitHub token, and what each may read and write."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

CLASSIC, FINE_GRAINED, APP, ACTIONS = "classic", "fine-grained", "app", "actions"

# The permissions that a repository request needs, by the path after `repos/OWNER/NAME`. Any one is enough.
_NEEDS = {
    r"/(issues/\d+/)?labels.*": ("pull-requests", "issues"),
    r"/pulls/\d+/merge|/git/.*|/branches/.*|/merge-upstream": ("contents",),
    r"/pulls.*|/issues/.*comments.*": ("pull-requests",),
    r"/issues": ("issues",),
    r".*/check-runs.*": ("checks",),
    r"/commits/.*/status": ("statuses",),
    r"/actions/.*": ("actions",),
    r"/forks": ("administration",),
}


@dataclass(frozen=True)
class Token:
    kind: str = CLASSIC
    scopes: tuple[str, ...] = ("repo", "workflow")  # classic tokens only
    # Other tokens: "read" or "write", keyed by the permission names that workflows use.
    permissions: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_app(self) -> bool:
        return self.kind in (APP, ACTIONS)

    @property
    def hourly_quota(self) -> int:
        return 1000 if self.kind == ACTIONS else 5000

    @property
    def refusal(self) -> str:
        return f"Resource not accessible by {'integration' if self.is_app else 'personal access token'}"

    def may_read(self, permission: str, *, is_private: bool) -> bool:
        if not is_private:
            return True
        if self.kind == CLASSIC:
            return "repo" in self.scopes
        return permission in self.permissions and (self.kind, permission) != (FINE_GRAINED, "checks")

    def may_write(self, permission: str, *, is_private: bool, is_ours: bool = True) -> bool:
        """Only a classic token writes to a repository other than the one that it was made for."""
        if self.kind != CLASSIC:
            return is_ours and self.permissions.get(permission) == "write"
        if permission == "workflows":
            return "workflow" in self.scopes
        return "repo" in self.scopes or ("public_repo" in self.scopes and not is_private)


def permissions_for(rest_of_path: str) -> tuple[str, ...]:
    """Returns () when any token that can see the repository may read the path."""
    return next((names for pattern, names in _NEEDS.items() if re.fullmatch(pattern, rest_of_path)), ())
