// Types that the page scripts share. All but Control and Watcher mirror internal/gate/dom.

/** What a click, a key, a submission or a change activates. */
interface Control {
  element: Element;
  role: string;
  name: string;
  commit: boolean;
  why: string;
  signIn: boolean;
  /** The form that it submits. */
  form: HTMLFormElement | null;
  /** The form that it sits in. */
  owner: HTMLFormElement | null;
  /** A choice that already has its new value. */
  changed?: boolean;
  /** A link that commits by being followed. */
  leads?: boolean;
}

interface Rule {
  name: string;
  role: string;
  names: string[] | null;
  near: string[] | null;
  facts: Record<string, string> | null;
}

interface Field {
  name: string;
  label: string;
  value: string;
  values: string[];
  type: string;
  secret: boolean;
}

interface Problem {
  kind: "invalid" | "upload";
  field: string;
  text: string;
}

/** What the gate's world gives the script of a feature. */
interface Watcher {
  report(kind: string, more: object): void;
  /** Calls addListeners now, and again whenever the document may have lost its listeners. */
  listen(addListeners: () => void): void;
  hitTest(element: Element | null, classify: (element: Element) => Control | null, descend: (frame: Element) => object): unknown[];
  /** The control that the gate knows by this number. */
  recall(id: number): Control;
}
