"""Reads volumes, checks geometry, scores pairs and batches."""
