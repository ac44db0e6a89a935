"""A live run: its requests, loop, viewer server, client and protocol."""
