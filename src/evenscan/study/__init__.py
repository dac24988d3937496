"""The settings, and the joined and checked data."""
