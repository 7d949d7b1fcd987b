"""What each command does. `dashboard.cli` holds their flags."""
