"""`prj watch`: one cycle over one PR, ending in who has to do what."""
