// What the driver asks of a page, from an isolated world. Each step takes its element first.

/** @typedef {{x?: number, y?: number, problem?: string}} Aim */

const QUIET_MS = 80;
const REST_MS = 1500;
const TICKS = 4; // A node that changes more often than this in one wait is an animation.
const FACE_NODES = 100;
const FIELDS = "input, select, textarea";
const PICKED = ["date", "time", "datetime-local", "month", "week", "color", "range"];
const TYPED = ["text", "search", "email", "url", "tel", "password", "number"];

/** A hidden frame gets no animation frames. @returns {Promise<unknown>} */
const nextFrame = () =>
  new Promise((next) => {
    requestAnimationFrame(next);
    setTimeout(next, 100);
  });

/** @param {Node} outer @param {any} inner @returns {boolean} */
function holds(outer, inner) {
  for (let n = inner; n; n = n.assignedSlot ?? n.parentNode ?? n.host) if (n === outer) return true;
  return false;
}

/** @param {any} e @returns {DOMRect[]} */
function boxes(e) {
  const range = document.createRange();
  range.selectNodeContents(e);
  const large = (/** @type {any} */ of) => [...of.getClientRects()].filter((r) => r.width > 1 && r.height > 1);
  return large(e).length ? large(e) : large(range);
}

/** @param {any} e @param {number} x @param {number} y @returns {Element | null} */
const hitAt = (e, x, y) => e.getRootNode().elementFromPoint(x, y);

/** Leaves a cover's text to the outline, which knows what of it is hidden. @param {any} hit @returns {string} */
function covered(hit) {
  if (!hit) return "is outside the viewport";
  const cover = hit.closest("dialog, [role=dialog], [role=alertdialog]") ?? hit;
  return `is covered by <${cover.localName.slice(0, 24)}>, which has to be closed first`;
}

/** @param {any} e @returns {Aim} */
function pointOn(e) {
  const faces = [e, ...(e.labels ?? [])]; // A styled checkbox is pressed through its label.
  let problem = "";
  for (const face of faces) {
    for (const r of boxes(face)) {
      const [left, top] = [Math.max(r.left, 0), Math.max(r.top, 0)];
      const [width, height] = [Math.min(r.right, innerWidth) - left, Math.min(r.bottom, innerHeight) - top];
      if (width <= 0 || height <= 0) {
        problem ||= covered(null);
        continue;
      }
      for (const [across, down] of [[0.5, 0.5], [0.15, 0.5], [0.85, 0.5], [0.5, 0.15], [0.5, 0.85]]) {
        const [x, y] = [left + width * across, top + height * down];
        const hit = hitAt(face, x, y);
        const control = hit?.closest("a[href], button, input, select, textarea");
        const another = control && control !== e && holds(face, control);
        if (holds(face, hit) && !another) return { x, y };
        problem ||= covered(hit);
      }
    }
  }
  return { problem: problem || "is not visible" };
}

/**
 * All the text that a node may show, outside fields. It errs towards more than an outline has, which only costs a reading.
 * @param {any} n @param {{nodes: number}} left @returns {string}
 */
function shownText(n, left = { nodes: FACE_NODES }) {
  if (n.nodeType !== Node.ELEMENT_NODE) return n.nodeType === Node.TEXT_NODE ? n.data : "";
  const { display } = getComputedStyle(n);
  if (display === "none" || n.matches(FIELDS)) return "";
  if (left.nodes-- <= 0 || n.shadowRoot || n.localName === "slot" || n.localName.includes("-")) return "[unknown]";
  const [before, after] = ["::before", "::after"].map((part) => {
    const { content, visibility } = getComputedStyle(n, part);
    return visibility === "visible" ? content.replace(/^(none|normal)$|^"|"$/g, "") : "";
  });
  const text = before + [...n.childNodes].map((child) => shownText(child, left)).join("") + after;
  return display.startsWith("inline") ? text : ` ${text} `;
}

/** @param {any} e @returns {boolean} */
const hasFocus = (e) => {
  const active = e.getRootNode().activeElement;
  return active === e || (e.isContentEditable && active?.isContentEditable && holds(active, e));
};

/** The listboxes that an element is, or opens. @param {any} e @returns {Element[]} */
function listsOf(e) {
  const ids = `${e.getAttribute("aria-controls") ?? ""} ${e.getAttribute("aria-owns") ?? ""}`.split(/\s+/);
  const named = ids.map((id) => e.getRootNode().getElementById(id)).filter(Boolean);
  if (named.length || e.role === "listbox") return [e, ...named];
  const shown = [...e.getRootNode().querySelectorAll("[role=listbox]")].filter((list) => list.checkVisibility());
  return e.ariaExpanded === "true" && shown.length === 1 ? shown : [e];
}

/** An application may work for a while, with no request and no change, before it shows anything. @returns {boolean} */
const yetToStart = () =>
  document.scripts.length > 0 && !document.querySelector(`${FIELDS}, button, a[href], img, canvas, iframe`) && document.body?.innerText.trim() === "";

const steps = {
  /** Resolves when the DOM has been quiet for a moment. @param {unknown} _ @param {boolean} isNew @returns {Promise<void>} */
  rest: (_, isNew) =>
    new Promise((resolve) => {
      const changes = new Map();
      const finish = () => {
        observer.disconnect();
        clearTimeout(quiet);
        resolve();
      };
      const check = () => (document.readyState === "loading" || (isNew && yetToStart()) ? (quiet = setTimeout(check, QUIET_MS)) : finish());
      let quiet = setTimeout(check, QUIET_MS);
      const observer = new MutationObserver((records) => {
        for (const target of new Set(records.filter((r) => r.attributeName !== "style").map((r) => r.target))) {
          changes.set(target, (changes.get(target) ?? 0) + 1);
          if (changes.get(target) > TICKS) continue;
          clearTimeout(quiet);
          quiet = setTimeout(check, QUIET_MS);
        }
      });
      observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
      setTimeout(finish, REST_MS);
    }),

  /** @param {any} e @param {boolean} again @returns {Promise<Aim>} */
  async aim(e, again) {
    if (e.localName === "option" && !boxes(e).length) return { problem: "is in a closed select; choose it there" };
    const face = boxes(e).length ? e : (e.labels?.[0] ?? e);
    const scrolls = pointOn(e).problem || (window !== top && !again);
    if (scrolls) face.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    // An animation does not move in its first frame, and input is routed among frames by where they were last drawn.
    const unsettled = scrolls || window !== top || window.length > 0 || document.getAnimations().some((a) => a.playState === "running");
    if (unsettled) await nextFrame();
    const before = JSON.stringify(boxes(face));
    if (unsettled || again) await nextFrame();
    if (e.matches(":disabled") || e.closest("[aria-disabled=true]")) return { problem: "is disabled" };
    return before === JSON.stringify(boxes(face)) ? pointOn(e) : { problem: "keeps moving" };
  },

  /** What a control reads as, or nothing if it may be out of sight. @param {any} e @returns {object} */
  face(e) {
    const [r] = boxes(e);
    const scrolledAway = r && (r.top >= innerHeight || r.bottom <= 0) && r.bottom + scrollY > 0 && r.left >= 0 && r.left < innerWidth;
    const inSight = !pointOn(e).problem || (scrolledAway && !document.querySelector(":modal"));
    if (!inSight || !e.checkVisibility({ opacityProperty: true, visibilityProperty: true })) return {};
    const isButton = e.localName === "input" && ["button", "submit", "reset"].includes(e.type);
    const text = isButton ? e.value : (e.matches(FIELDS) ? [...e.labels] : [e]).map((face) => shownText(face)).join(" ");
    const unseen = e.hasAttribute("aria-labelledby") ? "" : e.ariaLabel || e.getAttribute("placeholder");
    return { name: text.trim() || unseen, role: e.getAttribute("role"), type: e.getAttribute("type") };
  },

  /** Carries a point of a frame into its parent. @param {HTMLElement} owner @param {number} x @param {number} y @returns {Aim} */
  aimThrough(owner, x, y) {
    const [r, style] = [owner.getBoundingClientRect(), getComputedStyle(owner)];
    x = r.left + ((x + owner.clientLeft + parseFloat(style.paddingLeft)) * r.width) / owner.offsetWidth;
    y = r.top + ((y + owner.clientTop + parseFloat(style.paddingTop)) * r.height) / owner.offsetHeight;
    const hit = hitAt(owner, x, y);
    return hit === owner ? { x, y } : { problem: covered(hit) };
  },

  /** @param {any} e @returns {{problem?: string}} */
  takeFocus(e) {
    e.focus();
    return hasFocus(e) ? {} : { problem: "does not keep the focus" };
  },

  /** Readies a field for text that replaces its own. @param {any} e @param {string} text @returns {{problem?: string, picked?: boolean}} */
  selectAll(e, text) {
    const type = e.localName === "input" ? e.type : "";
    const picked = PICKED.includes(type);
    if (!picked && !TYPED.includes(type) && e.localName !== "textarea" && !e.isContentEditable) return { problem: "takes no text" };
    if (e.readOnly) return { problem: "is read-only" };
    if (picked || type === "number") {
      const trial = Object.assign(document.createElement("input"), { type, min: e.min, max: e.max, step: e.step });
      trial.value = text;
      const forms = { date: "2026-03-12", time: "14:30", "datetime-local": "2026-03-12T14:30", month: "2026-03", week: "2026-W11", color: "#336699" };
      const example = /** @type {Record<string, string>} */ (forms)[type];
      if (trial.value.toLowerCase() !== text.toLowerCase()) return { problem: `takes ${example ? `a value like ${example}` : "a plain number within its range"}` };
    } else if (e.maxLength >= 0 && text.length > e.maxLength) {
      return { problem: `takes at most ${e.maxLength} characters` };
    }
    const { problem } = steps.takeFocus(e);
    if (e.isContentEditable) getSelection()?.selectAllChildren(e);
    else if (!picked) e.select();
    return { problem, picked };
  },

  /** @param {any} e @returns {object[] | null} */
  options: (e) =>
    e.localName === "select"
      ? [...e.options].map((o) => ({ label: o.label, value: o.value, disabled: o.matches(":disabled") || o.hidden }))
      : null,

  /** @param {any} e @returns {string} */
  listState(e) {
    if (e.role === "listbox" || e.ariaExpanded === "true") return "open";
    return e.role === "combobox" || e.ariaHasPopup === "listbox" ? "closed" : "none";
  },

  /** Null for an option of another list. @param {Element} e @param {Element} option @returns {string | null} */
  optionValue: (e, option) =>
    listsOf(e).some((list) => holds(list, option)) ? (option.getAttribute("data-value") ?? option.getAttribute("value") ?? "") : null,

  /** @param {any} e @param {string} name @returns {object} */
  signInPart(e, name) {
    if (e.localName === "button" || e.role === "button" || ["submit", "button", "image"].includes(e.type)) {
      return { kind: "button", submits: Boolean(e.form) && ["submit", "image"].includes(e.type) };
    }
    if (e.localName !== "input" || e.readOnly || e.disabled) return {};
    if (e.type === "password") return e.autocomplete.includes("new-password") && e.form?.querySelector("[autocomplete=current-password]") ? {} : { kind: "password" };
    if (!["text", "email", "tel"].includes(e.type)) return {};
    const words = [name, e.name, e.id, e.autocomplete].join(" ");
    const email = e.type === "email" || (/e-?mail/i.test(name) && !/user/i.test(name));
    return { kind: "line", email, named: email || /user|login|e-?mail|identifier/i.test(words) };
  },

  /** @param {any} e @param {any} other @returns {boolean} */
  together: (e, other) => (e.form ?? null) === (other.form ?? other.closest("form")),
};
