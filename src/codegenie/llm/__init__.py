"""Language models behind one small interface, live or replayed from a cassette."""
