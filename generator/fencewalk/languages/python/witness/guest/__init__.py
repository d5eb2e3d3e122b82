"""The search itself. It runs in the project's interpreter: standard library only, Python 3.8+."""
