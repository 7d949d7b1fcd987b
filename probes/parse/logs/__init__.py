"""Reading a controller's log: from lines, to what each says, to a bounded digest of them all."""
