require ["copy", "environment", "imapsieve", "variables", "vnd.dovecot.pipe"];

if allof (environment :is "imap.mailbox" "Not spam", environment :matches "imap.user" "*") {
    pipe :copy "learn" ["ham", "${1}"];
}
