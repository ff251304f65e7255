require ["copy", "environment", "imapsieve", "variables", "vnd.dovecot.pipe"];

# Only a move to the Inbox surely means "this is good mail". Any other folder may be a bin, under
# a name that a mail client chose in its user's language.
if not environment :is "imap.mailbox" "INBOX" {
    stop;
}

if environment :matches "imap.user" "*" {
    pipe :copy "learn" ["ham", "${1}"];
}
