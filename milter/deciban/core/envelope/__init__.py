"""Who sent a message, and by which way: addresses, domains, trace headers and authentication."""
