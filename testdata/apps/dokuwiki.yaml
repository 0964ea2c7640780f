version: 1
name: dokuwiki
hosts:
  write: [wiki.test]
queries:
  - {host: wiki.test, path: /lib/exe/ajax.php}
actions:
  - name: preview
    verdict: allow
    press: {role: button, name: [Preview]}
    request: {method: POST, path: /doku.php}
