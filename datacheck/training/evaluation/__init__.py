"""Judge predictions beside a trivial baseline, batch by batch and in bounded memory.

A `task` says what is predicted. Its `scores` fold batches into plain data, and `show` draws that.
"""
