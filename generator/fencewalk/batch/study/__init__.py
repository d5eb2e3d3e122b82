"""A study: reviews of tasks in SWE-bench's format, under a plan, and their figures."""
