/* exported makeGuard */
/* global controlAt, controlForKey, controlForSubmit, controlForChange, flatParent, focusedElement */

/**
 * Checks each activation at the moment that it happens, ahead of the page's own listeners. The gate
 * reads a press before it is sent; this catches what changed since, and what script does with no press.
 * @param {(control: Control) => boolean} mustDecide whether a control needs the gate's decision
 * @param {(control: Control, derive: () => Control | null) => void} caught
 * @param {() => void} changed told when a press that began on a harmless control ends, unmoved, on one that is not
 */
function makeGuard(mustDecide, caught, changed) {
  const armedFor = 15000; // ms, as long as a permit

  /** @type {{control: Control, until: number, used: boolean} | null} */
  let armed = null;
  let swallowing = false;
  let pressedAt = "";
  let droppedClick = -1; // the time of a release, which its click shares
  /**
   * How to carry out, or take back, what was caught.
   * @type {WeakMap<Element, {replay: () => void, undo?: () => void}>}
   */
  const held = new WeakMap();
  /**
   * Each choice's selection when the page last heard of it.
   * @type {WeakMap<Element, boolean[]>}
   */
  const selections = new WeakMap();

  const live = () => (armed && performance.now() < armed.until ? armed : null);

  /** @param {Event} event */
  const targetOf = (event) => event.composedPath().find((node) => node instanceof Element) ?? null;

  /** @param {Event} event */
  function stop(event) {
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  /**
   * Whether an event is the one that the gate let through, or the page's own follow-up to it.
   * @param {Control} control
   * @param {Event} event
   */
  function isArmed(control, event) {
    const grant = live();
    if (!grant) return false;
    const { element, name, owner } = grant.control;
    if (control.element === element) return grant.used || control.name === name;
    // Seen from outside a closed root, the target is its host. The root's listener sees the rest.
    for (let e = flatParent(element); e; e = flatParent(e)) {
      if (e === control.element && e.getRootNode() !== element.getRootNode()) return true;
    }
    const sameForm = owner !== null && control.owner === owner;
    if (event.type === "submit" || event.type === "navigate") return sameForm || (grant.used && owner === null);
    return grant.used && !event.isTrusted && (sameForm || !control.element.checkVisibility());
  }

  /**
   * Stops an event, and tells the gate, unless its control is harmless or is armed.
   * @param {Event} event
   * @param {() => Control | null} derive
   * @param {(control: Control) => {replay: () => void, undo?: () => void}} hold
   */
  function check(event, derive, hold) {
    const control = derive();
    if (!control || !mustDecide(control)) return true;
    if (isArmed(control, event)) {
      if (armed && control.element === armed.control.element) armed.used = true;
      return true;
    }
    stop(event);
    if (!held.has(control.element)) {
      held.set(control.element, hold(control));
      caught(control, derive);
    }
    return false;
  }

  /** @param {Element} target */
  const clicks = (target) => () => ({ replay: () => target.dispatchEvent(new PointerEvent("click", { bubbles: true, cancelable: true, composed: true, view: window })) });

  /** @param {Event} event a key, which if it is a space in typed text the gate may have sent unread */
  function onKey(event) {
    const target = event.isTrusted && event instanceof KeyboardEvent && event.key === " " && !live() && focusedElement();
    if (target) check(event, () => controlForKey(target, " "), clicks(target));
  }

  /** @param {Event} event */
  function onPointer(event) {
    if (!event.isTrusted) return;
    const target = targetOf(event);
    if (event.type === "pointerdown") swallowing = false;
    if (event instanceof PointerEvent && event.button < 2 && target && !swallowing) {
      const control = controlAt(target);
      swallowing = control !== null && mustDecide(control) && !isArmed(control, event);
      const place = `${event.screenX} ${event.screenY}`;
      if (event.type === "pointerdown") pressedAt = live() ? "" : place; // A commit whose permit ends meanwhile is decided again.
      else if (swallowing && !live() && place === pressedAt) {
        droppedClick = event.timeStamp;
        changed();
      }
    }
    if (swallowing) event.stopImmediatePropagation();
  }

  /** @param {Event} event */
  function onClick(event) {
    const target = targetOf(event);
    if (!target || (event instanceof MouseEvent && event.button === 2)) return;
    if (event.isTrusted && event.timeStamp === droppedClick) return stop(event);
    if (!check(event, () => controlAt(target), clicks(target)) && !event.cancelable) unlink(event);
  }

  /**
   * A click that script made uncancellable would still follow its link, so the link has no address until that script ends.
   * @param {Event} event
   */
  function unlink(event) {
    for (const node of event.composedPath()) {
      const address = (node instanceof HTMLAnchorElement || node instanceof HTMLAreaElement) && node.getAttributeNode("href");
      if (!address) continue;
      node.removeAttributeNode(address);
      queueMicrotask(() => node.setAttributeNode(address));
    }
  }

  /** @param {Event} event */
  function onSubmit(event) {
    const form = event.target;
    if (!(form instanceof HTMLFormElement) || !(event instanceof SubmitEvent)) return;
    const { submitter } = event;
    const replay = () => HTMLFormElement.prototype.requestSubmit.call(form, submitter);
    check(event, () => controlForSubmit(form, submitter), () => ({ replay }));
  }

  /**
   * form.submit() fires no event on the form. A POST is held by the network gate; a GET only shows here.
   * @param {Event} event
   */
  function onNavigate(event) {
    const { sourceElement: form, formData } = /** @type {Event & {sourceElement?: Element, formData?: FormData}} */ (event);
    if (!(form instanceof HTMLFormElement) || formData) return;
    const replay = () => HTMLFormElement.prototype.submit.call(form);
    check(event, () => controlForSubmit(form, null), () => ({ replay }));
  }

  /** @param {Event} event */
  function onChange(event) {
    const choice = targetOf(event);
    if (!choice) return;
    const options = choice instanceof HTMLSelectElement ? [...choice.options] : [];
    const replay = () => {
      for (const type of ["input", "change"]) choice.dispatchEvent(new Event(type, { bubbles: true, composed: type === "input" }));
    };
    const undo = () => options.forEach((option, i) => (option.selected = selections.get(choice)?.[i] ?? option.defaultSelected));
    const derive = () => {
      const control = controlForChange(choice);
      return control && { ...control, changed: true };
    };
    if (check(event, derive, () => ({ replay, undo })) && options.length > 0) {
      selections.set(choice, options.map((option) => option.selected));
    }
  }

  /** @type {[string[], (event: Event) => void][]} */
  const checks = [
    [["pointerdown", "mousedown", "touchstart", "pointerup", "mouseup", "touchend"], onPointer],
    [["click", "auxclick"], onClick],
    [["keydown"], onKey],
    [["submit"], onSubmit],
    [["input", "change"], onChange],
  ];
  const listeners = checks.map(([types, listener]) => ({ types, listener: failClosed(listener) }));
  const navigateListener = failClosed(onNavigate);

  /** @param {(event: Event) => void} listener */
  function failClosed(listener) {
    return (/** @type {Event} */ event) => {
      try {
        listener(event);
      } catch {
        stop(event);
      }
    };
  }

  return {
    /** @param {Window | ShadowRoot} scope */
    listen(scope) {
      for (const { types, listener } of listeners) {
        // A touch listener that is not passive would make every scroll wait for script.
        for (const type of types) scope.addEventListener(type, listener, { capture: true, passive: type.startsWith("touch") });
      }
      /** @type {{navigation?: EventTarget}} */ (window).navigation?.addEventListener("navigate", navigateListener);
    },
    /** @param {Control | null} control the one that may now be activated, if any */
    arm(control) {
      armed = control && { control, until: performance.now() + armedFor, used: false };
    },
    /** Hides the rest of the current press from the page. */
    swallow() {
      armed = null;
      swallowing = true;
    },
    /**
     * Ends a hold.
     * @param {Element} element
     * @param {"replay" | "undo" | "drop"} how
     */
    release(element, how) {
      const hold = held.get(element);
      held.delete(element);
      if (how !== "drop") hold?.[how]?.();
    },
  };
}
