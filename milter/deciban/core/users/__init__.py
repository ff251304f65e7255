"""What differs from one user to the next: lessons, rules, addresses and correspondents."""
