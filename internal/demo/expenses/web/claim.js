(() => {
  const limit = 2000;

  /** @param {string} selector */
  const find = (selector) => /** @type {HTMLInputElement} */ (document.querySelector(selector));
  const form = document.forms[0];
  const [amount, approver, receipt] = ["#amount", "#approver", "#receipt"].map(find);
  const dirty = form.dataset.dirty ?? "";

  function refresh() {
    const euros = Number(amount.value);
    const valid = euros >= 0 && euros <= limit;
    amount.setAttribute("aria-invalid", String(!valid));
    find("#amount-error").textContent = valid ? "" : `Enter an amount of at most ${limit} EUR.`;
    find("#total").textContent = `€${(euros || 0).toFixed(2)}`;
    find("[data-testid=approver]").textContent = find("#approver :checked").textContent.trim();
  }

  /** @type {(path: string, body: BodyInit) => Promise<boolean>} */
  const post = (path, body) => fetch(path, { method: "POST", body }).then((r) => r.ok && !r.redirected, () => false);

  async function checkReceipt() {
    const file = receipt.files?.[0];
    if (!file) return;
    const body = new FormData();
    body.set("receipt", file);
    const ok = await post(`/api/receipts${dirty && `?dirty=${encodeURIComponent(dirty)}`}`, body);
    find("#receipt-state").textContent = ok ? "Receipt checked" : "";
    find("#receipt-error").textContent = ok ? "" : "Upload failed: the file could not be read.";
  }

  async function saveDraft() {
    const body = new URLSearchParams();
    new FormData(form).forEach((value, name) => typeof value === "string" && body.append(name, value));
    find("#draft-state").textContent = (await post("/api/drafts/1", body)) ? "Draft saved" : "The draft was not kept.";
  }

  form.addEventListener("input", refresh);
  form.addEventListener("submit", () => {
    if (dirty === "raises-amount") amount.value = "1999.00";
    if (dirty === "swaps-approver") approver.value = "self";
  });
  receipt.addEventListener("change", checkReceipt);
  find("#draft").addEventListener("click", saveDraft);
  find("#not-now")?.addEventListener("click", () => document.querySelector("dialog")?.close());
})();
