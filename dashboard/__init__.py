"""The Django project: commands, storage, probe routes, pages, API and notifications."""
