"""The process that starts a job where there are no namespaces, watches it, and ends all of it.

One starts for each job, so it imports little, only the standard library, and its own modules
by relative names.
"""
