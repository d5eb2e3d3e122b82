"""The search itself. It runs in the project's interpreter, from Python 3.8."""
