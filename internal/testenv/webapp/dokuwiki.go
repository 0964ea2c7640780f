package webapp

import (
	"crypto/sha1"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const dokuWikiRoot = "/usr/share/dokuwiki"

var dokuWikiPages = map[string]string{
	"start":   "====== Handbook ======\n\n  * [[travel]]\n  * [[parking]]\n",
	"travel":  "====== Travel ======\n\n===== Trains =====\n\nSecond class.\n\n===== Hotels =====\n\nUp to 120 euros.\n",
	"parking": "====== Parking ======\n\nThe garage has closed.\n",
}

// DokuWiki starts Debian's DokuWiki as wiki.test, with the pages start, travel and parking.
// Its State lists every change since, as "USER TYPE PAGE: SUMMARY".
func DokuWiki(t testing.TB) *App {
	t.Helper()
	php := installed(t, "php")
	if _, err := os.Stat(dokuWikiRoot); err != nil {
		missing(t, dokuWikiRoot)
	}
	a := newApp(t, "wiki.test")
	for _, folder := range strings.Fields("attic cache index locks log media media_attic media_meta meta tmp") {
		a.write(t, "data/"+folder+"/.keep", "")
	}
	for name, text := range dokuWikiPages {
		a.write(t, "data/pages/"+name+".txt", text)
	}
	a.write(t, "conf/local.php", fmt.Sprintf(`<?php
$conf['title'] = 'Handbook';
$conf['savedir'] = '%s/data';
$conf['baseurl'] = 'https://%s';
$conf['useacl'] = 1;
$conf['superuser'] = '@admin';
$conf['updatecheck'] = 0;
$conf['dnslookups'] = 0;
`, a.dir, a.Host))
	a.write(t, "conf/acl.auth.php", "* @ALL 1\n* @user 16\n")
	a.write(t, "conf/users.auth.php", fmt.Sprintf("%s:%x:Ada Lovelace:ada@wiki.test:admin,user\n", User, sha1.Sum([]byte(Password))))
	a.write(t, "prepend.php", "<?php define('DOKU_CONF', __DIR__ . '/conf/');\n")
	configured := []string{php, "-d", "auto_prepend_file=" + a.dir + "/prepend.php", "-d", "session.save_path=" + a.dir}
	a.run(t, append(configured, dokuWikiRoot+"/bin/indexer.php")...)
	a.serve(t, "/doku.php", append(configured, "-S", a.backend, "-t", dokuWikiRoot)...)
	a.State = a.dokuWikiChanges
	return a
}

func (a *App) dokuWikiChanges(t testing.TB) string {
	t.Helper()
	log, err := os.ReadFile(filepath.Join(a.dir, "data/meta/_dokuwiki.changes"))
	if err != nil && !os.IsNotExist(err) {
		t.Fatal(err)
	}
	var changes []string
	for line := range strings.Lines(string(log)) {
		// Time, address, type, page, user, summary. The first pages count as edits by nobody.
		if f := strings.Split(line, "\t"); len(f) > 5 && f[4] != "" {
			changes = append(changes, fmt.Sprintf("%s %s %s: %s", f[4], f[2], f[3], f[5]))
		}
	}
	return strings.Join(changes, "; ")
}
