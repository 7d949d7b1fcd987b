"""How far apart two times, in seconds, or two amounts must be before the difference means anything."""

ROUNDING = 1  # the API gives times in whole seconds
SAME_BURST = 0.5  # events of one watch that arrive together may be read in either order
IN_FLIGHT = 2  # a reconcile that was under way when an informer failed may still finish
SAME_START = 5  # informers start together, so one may fail a moment after another says that it has synced
PROVEN_SHARE = 0.5  # of its hold that failures must span, so that a burst and then silence does not count
NEARLY_ALL = 0.9  # of a whole, since a sample catches some of it on its way
