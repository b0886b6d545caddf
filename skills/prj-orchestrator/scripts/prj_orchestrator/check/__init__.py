"""`prj check`: the pipeline's verdict in any clone, with no set-up."""
