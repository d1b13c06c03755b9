"""For tests: the pytest plugin, its assertions, Hypothesis strategies and fault injectors.

pytest imports this in every run, so it must import nothing itself.
"""
