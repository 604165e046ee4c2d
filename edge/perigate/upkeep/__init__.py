"""The work of the commands that look after an installation."""
