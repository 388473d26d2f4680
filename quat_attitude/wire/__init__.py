"""What stands between the engine and the world: floats, messages, frames and topics."""
