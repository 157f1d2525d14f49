"""Which work was done under which contract, worked out from git's history."""
