"""Django looks for a database backend in a module named `base`."""
