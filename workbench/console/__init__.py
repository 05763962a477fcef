"""The Maude console: commands, sources, and a session with a worker of its own."""
