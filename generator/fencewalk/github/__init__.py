"""A record on a pull request: the check, the comment, the suggested test, and the exports."""
