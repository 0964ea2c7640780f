package webapp

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"
)

const wordPressSettings = `<?php
define('DB_HOST', '%s');
define('DB_NAME', 'blog');
define('DB_USER', 'blog');
define('DB_PASSWORD', '');
define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', 'https://%s');
define('WP_SITEURL', WP_HOME);
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('DISABLE_WP_CRON', true);
define('DISALLOW_FILE_MODS', true);
define('WPMU_PLUGIN_DIR', __DIR__ . '/plugins');
// A slow run would else save at a time that the task has not chosen.
define('AUTOSAVE_INTERVAL', 3600);
$_SERVER['HTTPS'] = 'on';
$table_prefix = 'wp_';
require ABSPATH . 'wp-settings.php';
`

// wordPressOffline takes out what would ask wordpress.org, and the installer's mail and request to itself.
const wordPressOffline = `<?php
add_filter('pre_http_request', fn() => new WP_Error('offline', 'No network'));
add_filter('pre_wp_mail', '__return_false');
add_filter('should_load_remote_block_patterns', '__return_false');
foreach (['core', 'plugins', 'themes'] as $part) remove_action('admin_init', "_maybe_update_$part");
add_action('wp_dashboard_setup', fn() => remove_meta_box('dashboard_primary', 'dashboard', 'side'));
remove_action('wp_head', 'print_emoji_detection_script', 7);
add_action('admin_init', fn() => remove_action('admin_print_scripts', 'print_emoji_detection_script'));
`

// WordPress starts Debian's WordPress as blog.test, with two posts and a MariaDB of its own.
// Its State counts the sessions and lists the posts, but not the empty draft that opening the editor makes.
func WordPress(t testing.TB) *App {
	t.Helper()
	php, mariadb := installed(t, "php"), tool(t, "wordpress/usr/sbin/mariadbd")
	usr := filepath.Join(mariadb, "../..")
	a := newApp(t, "blog.test")
	libraries, _ := filepath.Glob(usr + "/lib/*-linux-gnu")
	a.env = []string{"PHP_CLI_SERVER_WORKERS=4", "LD_LIBRARY_PATH=" + strings.Join(libraries, ":")}

	// Without accounts MariaDB needs no system tables, and a folder is an empty database.
	database := freeAddress(t)
	a.write(t, "db/blog/db.opt", "default-character-set=utf8mb4\n")
	a.start(t, func() bool { return listens(database) }, mariadb, "--no-defaults", "--basedir="+usr, "--datadir="+a.dir+"/db",
		"--bind-address=127.0.0.1", "--port="+port(database), "--socket=socket", "--skip-grant-tables", "--skip-name-resolve",
		"--innodb-log-file-size=4M", "--innodb-flush-log-at-trx-commit=0")

	a.write(t, "wp-config.php", fmt.Sprintf(wordPressSettings, database, a.Host))
	a.write(t, "plugins/offline.php", wordPressOffline)
	root, script := usr+"/share/wordpress", source("wordpress_data.php")
	a.run(t, php, script, "seed", root, User, Password)
	a.serve(t, "/wp-login.php", php, "-d", "opcache.enable_cli=1", "-S", a.backend, "-t", root)
	a.State = func(t testing.TB) string { return a.run(t, php, script, "state", database) }
	return a
}

func listens(address string) bool {
	connection, err := net.Dial("tcp", address)
	if err == nil {
		_ = connection.Close()
	}
	return err == nil
}
