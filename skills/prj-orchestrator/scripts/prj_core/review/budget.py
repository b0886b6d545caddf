"""How the searches of one review share `prj_probe_seconds`. Each is a fraction of it, and together they are the whole."""

PROBES = 0.65  # the behaviour diff, crashes and slowdowns
MUTANTS = 0.25  # and the suite's own time once more
EXAMPLES = 0.10
