require ["fileinto", "mailbox"];

# Tests the flag, not the score: Sieve's numeric comparison takes "-3.2" for infinity.
if header :is "X-Spam-Flag" "YES" {
    fileinto :create "Junk";
    stop;
}
