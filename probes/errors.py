class UsageError(Exception):
    """Something the user can put right. Commands print the message as one line, with no traceback."""
