"""The engine's interface to the outside: float conversion, messages, frames and topics."""
