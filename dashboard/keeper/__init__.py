"""What one elected web process does for all: scheduling, paging on silence, delivery and retention."""
