"""`prj do`: the merges, fixes and closings of `prj today`, under one confirmation."""
