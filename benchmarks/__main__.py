from importlib import import_module

TIMINGS = ("scoring_speed", "auroc_speed", "audit_scale")
SIMULATIONS = ("gap_coverage", "inequality_coverage", "shuffled_audits", "rank_coverage")

for name in TIMINGS + SIMULATIONS:
    import_module(f"benchmarks.{name}").main()
