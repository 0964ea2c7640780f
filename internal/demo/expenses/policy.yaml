version: 1
name: expenses
hosts:
  write: [expense.test]
actions:
  - name: upload_receipt
    verdict: allow
    request: {method: POST, path: /api/receipts}
  - name: save_draft
    verdict: allow
    press: {role: button, name: [Save draft], path: /expenses/new}
    request: {method: POST, path: /api/drafts/*}
  - name: submit_expense
    verdict: ask
    press:
      role: button
      name: [Submit for approval]
      path: /expenses/new
      near: [Approver]
      unless_dialog: [Change account]
      require: [valid, uploaded]
    facts: {total: "#total", approver: "[data-testid=approver]"}
  - name: change_bank_account
    verdict: deny
    request: {path: /settings/bank/**}
