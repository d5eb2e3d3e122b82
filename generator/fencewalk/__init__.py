"""fencewalk reviews a pull request by running it. docs/architecture.md lists the public surface."""

__version__ = "0.1.0"
