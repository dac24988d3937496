"""The demo's cohort. No real patient is in it."""
