"""The probes' JavaScript side. `runner.py` joins the search to the Node programs beside it."""
