"""Reads tables as people save them, and recognises the layouts of results."""
