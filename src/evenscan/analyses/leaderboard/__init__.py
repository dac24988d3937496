"""Which model is best, once fairness is weighed, and how sure is that?"""
