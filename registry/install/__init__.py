"""`init`, `install`, `uninstall` and `doctor`: sets up the gate and verifies the setup."""
