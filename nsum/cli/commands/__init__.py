"""One module for each command, named after it, with the Click command as `command`."""
