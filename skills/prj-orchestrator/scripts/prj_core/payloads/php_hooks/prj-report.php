<?php
// Asks the runner for a report, however it was started.
if (preg_match('~(^|/)(phpunit|pest|paratest)(\.phar)?$~', $_SERVER['argv'][0] ?? '') && !preg_grep('~^--log-junit~', $_SERVER['argv'])) {
    array_splice($_SERVER['argv'], 1, 0, ['--log-junit=' . __DIR__ . '/reports/phpunit-' . getmypid() . '.xml']);
    $argv = $_SERVER['argv'];
    $argc = $_SERVER['argc'] = count($argv);
}
