"""`prj resolve`: alternates the gate with one repair, until the PR is merged or a person is needed."""
