"""One module for each family of checks. A module that is put here is found and run."""
