"""The home folder and the basics that every layer uses: settings, paths, locks, durable files and SQLite."""
