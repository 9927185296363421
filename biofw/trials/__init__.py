"""What is compared, which comparisons count, and the scores that they got."""
