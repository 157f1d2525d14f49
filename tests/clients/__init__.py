"""Real agent clients, driven by scripted models on loopback."""
