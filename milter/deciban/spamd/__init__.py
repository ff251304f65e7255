"""SpamAssassin's spamd protocol, for Exim and spamc."""
