"""The home folder and what every layer needs of it: settings, paths, locks, durable files and SQLite."""
