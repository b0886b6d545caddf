"""The `prj` verbs that are not skills."""
