"""How large a change may be, in bytes."""

DIFF_LIMIT = 20_000_000
CHANGED_FILE_LIMIT = 20_000_000
# Past these two a file is left out with a note: nobody asked for it to be reviewed.
UNTRACKED_FILE_LIMIT = 2_000_000
IGNORED_FILES_LIMIT = 1_000_000_000
