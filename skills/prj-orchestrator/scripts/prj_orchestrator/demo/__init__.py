"""`prj demo`: the real pipeline on a made-up repository."""
