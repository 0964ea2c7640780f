# Every key of the schema.
version: 1
name: expenses
hosts:
  read: [docs.test, "*.wiki.test", "alt.test:8443", Bücher.test.]
  write: [app.test]
  assets: [cdn.test, docs.test]
  allow_wildcards: true
  allow_ports: [8443]
queries:
  - {host: docs.test, path: /search}
  - {host: docs.test, path: /graphql, graphql: true}
  - {host: app.test, path: /graphql, graphql: true}
commits: {mode: ask, timeout: 4m, hold: 2s}
actions:
  - name: save_draft
    verdict: allow
    request: {method: POST, path: /api/drafts/*}
  - name: send
    verdict: allow
    press: {role: button, name: [Save draft, 保存草稿], path: /expenses/new}
    request: {method: POST, path: /api/send}
  - name: submit_expense
    verdict: ask
    press: {role: button, name: Submit, near: [Approver], unless_dialog: [Change account], require: [valid, uploaded]}
    facts: {total: "#total", approver: "[data-testid=approver]"}
  - {name: final_draft, verdict: ask, request: {path: /api/drafts/final}}
  - {name: sign_out, verdict: ask, request: {method: GET, path: /logout}}
  - {name: bank, verdict: deny, request: {path: /settings/bank/**}}
credentials: [{secret: expense, host: app.test}]
allow: {popups: [docs.test], websockets: [app.test], downloads: [cdn.test], uploads: [receipts], permissions: [app.test]}
agent: {hosts: [model.test], stop_clock: false}
limits: {memory: 1.5GiB, cpus: 0.5, pids: 512, duration: 30m, actions: 100, retries: 0}
upstream:
  ca_file: ca.pem
  allow_private: [10.20.0.0/16, 127.0.0.1]
  resolve: {App.test: "127.0.0.1:8443", evil.test: "127.0.0.1:8443"}
  proxy: http://user:hunter2@proxy.test:3128
browser: {path: /usr/bin/chromium, profile: keep}
