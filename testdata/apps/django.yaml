version: 1
name: django
hosts:
  write: [admin.test]
actions:
  - name: open_confirmation
    verdict: allow
    press: {role: link, name: [Delete]}
  - name: open_bulk_confirmation
    verdict: allow
    press: {role: button, name: [Go]}
    request: {method: POST, path: /admin/auth/*/}
