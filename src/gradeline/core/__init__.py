"""The typed records that the other layers pass around."""
