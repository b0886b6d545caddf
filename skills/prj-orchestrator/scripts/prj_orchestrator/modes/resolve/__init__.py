"""`prj resolve`: the gate, one repair, the gate again, until the PR is merged or a person is needed."""
