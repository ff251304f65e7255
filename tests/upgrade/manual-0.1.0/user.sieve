# A user's own rules, on the headers that the manual of 0.1.0 describes.
require ["fileinto", "mailbox", "regex"];

if header :matches "X-Spam-Status" "Unsure, score=* required=*" {
    fileinto :create "Unsure";
} elsif allof (
    header :matches "X-Spam-Status" "No,*",
    header :regex "X-Spam-Score" "^-[0-9]+\\.[0-9]$",
    not header :contains "X-Spam-Level" "*"
) {
    fileinto :create "Good";
}
