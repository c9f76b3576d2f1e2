"""What the command line and the app share: the list of commands, and settings files."""
