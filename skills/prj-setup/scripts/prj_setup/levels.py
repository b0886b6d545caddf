"""A check's result: a level and a message."""

OK, NOTE, WARN, FAIL = "ok", "note", "warn", "fail"
Diagnosis = tuple[str, str]
