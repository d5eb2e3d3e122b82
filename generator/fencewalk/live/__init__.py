"""Ask live: one question about a recorded finding, one answer, within a fixed allowance."""
