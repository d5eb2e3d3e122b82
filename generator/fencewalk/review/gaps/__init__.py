"""The gaps lens: what would the tests let through? `lens.py` has its steps in order."""
