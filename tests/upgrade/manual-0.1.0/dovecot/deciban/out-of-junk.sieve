require ["copy", "environment", "imapsieve", "special-use", "variables", "vnd.dovecot.pipe"];

if environment :matches "imap.mailbox" "*" {
    set "target" "${1}";
}

# Deleting spam, or sorting it within Junk, does not make it ham. "Not spam" has its own rule.
if anyof (
    string :is "${target}" "Not spam",
    specialuse_exists "${target}" "\\Trash",
    specialuse_exists "${target}" "\\Junk",
    string :matches "${target}" [
        "Trash", "Trash.*", "Trash/*", "*.Trash", "*/Trash", "*Deleted Items", "*Deleted Messages",
        "Junk", "Junk.*", "Junk/*", "Junk E*mail", "Spam", "*.Spam", "*/Spam"
    ]
) {
    stop;
}

if environment :matches "imap.user" "*" {
    pipe :copy "learn" ["ham", "${1}"];
}
