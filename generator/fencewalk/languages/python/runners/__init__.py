"""How a Python project's tests run. `choice.py` picks a command and its runner."""
