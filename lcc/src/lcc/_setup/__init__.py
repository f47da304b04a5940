"""Connect lcc to the clients, and check that all is in order."""
