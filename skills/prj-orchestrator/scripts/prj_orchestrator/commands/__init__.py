"""The verbs of `prj` that are no skill."""
