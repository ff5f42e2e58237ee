"""What one cell of each study computes, and how its results are summarised."""
