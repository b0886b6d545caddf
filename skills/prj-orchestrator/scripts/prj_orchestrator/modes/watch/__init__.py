"""`prj watch`: one cycle over one PR, which reports who has to do what."""
