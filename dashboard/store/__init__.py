"""The database's one writer, and its readers. Both workers and web processes run this."""
