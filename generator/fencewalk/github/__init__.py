"""A record on a pull request: the check, the comment and the suggested test."""
