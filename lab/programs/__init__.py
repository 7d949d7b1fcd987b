"""Programs that the lab runs as pods or beside them."""
