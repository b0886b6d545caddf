"""Size limits, all well above real use. The manual's configuration page lists those that a user can meet."""

COMMENT_CHARS = 65_536  # GitHub's own limit, for what we read and what we post
CHANGED_FILES = 20_000
DIFF_BYTES = 32 << 20
OUTPUT_KEPT_BYTES = 16 << 20  # of a command's output: its start and its end
OUTPUT_KILL_BYTES = 256 << 20
REPORT_BYTES = 64 << 20  # of one command's test reports
ENVIRONMENT_BYTES = 10 << 30  # for all environments; the least recently used are evicted first
ENVIRONMENT_DAYS = 14
TOOLCHAIN_BYTES = 5 << 30  # for all downloaded toolchains
TOOLCHAIN_DAYS = 30  # since a toolchain's last use
MODEL_ANSWER_BYTES = 1 << 20
CLAIMS_PER_HEAD = 20
