<?php
// Usage: seed ROOT USER PASSWORD installs WordPress; state ADDRESS describes its database.

if ($argv[1] === 'state') {
    $database = new mysqli($argv[2], 'blog', '', 'blog');
    $sessions = $database->query("SELECT meta_value FROM wp_usermeta WHERE meta_key = 'session_tokens'")->fetch_column();
    $posts = $database->query("SELECT GROUP_CONCAT(post_title, ' (', post_status, ')' ORDER BY ID SEPARATOR ', ')
        FROM wp_posts WHERE post_type = 'post' AND post_status <> 'auto-draft'")->fetch_column();
    printf('sessions %d; %s', $sessions ? count(unserialize($sessions)) : 0, $posts);
    exit;
}

define('WP_INSTALLING', true);
$_SERVER['HTTP_HOST'] = 'blog.test';
require "$argv[2]/wp-load.php";
require ABSPATH . 'wp-admin/includes/upgrade.php';

$author = wp_install('Notes', $argv[3], 'ada@blog.test', false, '', $argv[4])['user_id'];
update_option('show_avatars', 0); // They come from another host.
update_option('default_pingback_flag', 0);
update_option('can_compress_scripts', 0); // Else the first visit ever races to measure it.
update_user_meta($author, 'wp_persisted_preferences', [
    'core/edit-post' => ['welcomeGuide' => false],
    '_modified' => gmdate('c'),
]);
wp_delete_post(1, true);
foreach (['Bernoulli numbers', 'Old prices'] as $title) {
    wp_insert_post(['post_title' => $title, 'post_content' => 'To follow.', 'post_status' => 'publish', 'post_author' => $author]);
}
