"""Real answers: their audit, degrees and intervals."""
