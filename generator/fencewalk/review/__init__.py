"""The three lenses, and the gate at which they all end."""
