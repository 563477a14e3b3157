"""Arrays in, arrays out: no sockets, no clock and no output."""
