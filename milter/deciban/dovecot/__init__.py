"""Sets Dovecot up to file spam and to teach, and reads its users' folders."""
