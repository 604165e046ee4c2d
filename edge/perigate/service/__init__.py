"""The camera loop, with its sockets and what it publishes."""
