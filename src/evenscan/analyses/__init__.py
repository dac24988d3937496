"""One module a question: from a study to a frozen result with tidy tables and findings."""
