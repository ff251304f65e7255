"""The trainer's work for mail users: rules, addresses, sent mail, barring and erasing."""
