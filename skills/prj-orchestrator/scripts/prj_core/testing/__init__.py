"""Running a project's tests on a revision, and reading what they showed."""
