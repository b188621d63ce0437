"""Offline tools that measure and fit the confidence against ground truth."""
