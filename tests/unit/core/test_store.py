"""What many transactions in one process leave on disk."""

import json

from prj_core.runlog import RunLog
from prj_core.state_io import Store
from prj_core.workspace import Workspace
from support.entries import make_entry


def test_every_save_is_the_whole_state_as_plain_json(tmp_path):
    workspace = Workspace.at(tmp_path)
    ours, theirs = (Store(workspace, "example/project", RunLog(workspace), read_only=False) for _ in range(2))
    for step in range(30):
        with (theirs if step % 7 == 6 else ours).transaction() as state:
            state.put(make_entry(step % 4 + 1, reason=f'Step {step}: "é"\n'))
            if step % 5 == 0:
                state.raw_entries.pop("2", None)
            state.data["heartbeat_count"] = step
        assert workspace.state_file.read_text() == json.dumps(state.data, separators=(",", ":"))
