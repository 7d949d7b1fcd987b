"""What checks are given: the cluster, and each of its subjects, as the evidence shows them."""
