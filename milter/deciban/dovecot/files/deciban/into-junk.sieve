require ["copy", "environment", "imapsieve", "variables", "vnd.dovecot.pipe"];

if allof (environment :is "imap.mailbox" "Junk", environment :matches "imap.user" "*") {
    pipe :copy "learn" ["spam", "${1}"];
}
