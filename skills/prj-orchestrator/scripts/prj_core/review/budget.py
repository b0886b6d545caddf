"""How the searches of one review share `prj_probe_seconds`. The fractions add up to 1."""

PROBES = 0.65  # the behaviour diff, crashes and slowdowns
MUTANTS = 0.25  # plus the time for one more run of the suite
EXAMPLES = 0.10
