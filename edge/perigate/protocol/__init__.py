"""What the service and its clients say to each other, and the clients' end of it."""
