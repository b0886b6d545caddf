"""What a check comes to: a level, and a message."""

OK, NOTE, WARN, FAIL = "ok", "note", "warn", "fail"
Finding = tuple[str, str]
