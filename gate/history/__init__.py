"""Which contracts a commit is under. `CommitEvaluator.evaluate_commit` is the only answer."""
