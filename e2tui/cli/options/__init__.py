"""Option declarations that several commands share."""
