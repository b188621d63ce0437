"""Fits the grader's network. Only `stereo-conf fit` imports this."""
