<?php
// Goes into the config.inc.php of Roundcube's markasjunk plugin.
// Roundcube ignores a command that fails, so its errors go to the system log.
$config['markasjunk_learning_driver'] = 'cmd_learn';
$config['markasjunk_spam_cmd'] = 'PATH=/usr/local/bin:/usr/bin:/bin; deciban learn spam --user=%u --spool=/var/spool/deciban %f 2>&1 >/dev/null | logger -p mail.warning -t deciban-roundcube';
$config['markasjunk_ham_cmd'] = 'PATH=/usr/local/bin:/usr/bin:/bin; deciban learn ham --user=%u --spool=/var/spool/deciban %f 2>&1 >/dev/null | logger -p mail.warning -t deciban-roundcube';
