// What the console's API returns. The type checker reads this; it is not served.

export interface Session { name: string; person: string; role: "viewer" | "approver"; sign_on: boolean; token?: string }

export interface Status {
  id: string; policy: string; mode: string; started_by: string; started: string;
  state: string; by?: string; questions: number; reason?: string; server?: string;
}

export interface Field {
  label: string; name?: string; value: string; sent?: string; source?: string;
  hidden?: boolean; typed?: boolean; folded?: boolean; heads?: boolean; new?: boolean; was?: string;
  json?: { path: (string | number)[]; type: string; order: number };
}

export interface Finding { kind: string; severity: string; place: string; evidence: string; page?: string }

export interface Operation { name: string; free: string[]; rule: string; ends?: string; leaves?: string }

export interface Card {
  id: string; version: string; run: string; kind: string; summary: string; opened: string; expires: string;
  site: string; page: string; title?: string; agent_supplied: boolean; rule?: string;
  control?: { role: string; name: string; context?: string };
  request?: { method: string; url: string }; held?: { method: string; url: string }[];
  background?: boolean; operations?: Operation[]; draining?: boolean; server?: string;
  earlier?: { id: string; outcome?: string; gone?: string[]; other?: string[] };
  fields?: Field[]; facts?: Field[]; findings?: Finding[]; warnings?: string[]; notes?: string[];
  attachments?: { field: string; name: string; size: number; sha256: string }[];
  reviewing?: boolean; policy: string; started_by: string; has_picture: boolean; barred: string; unreachable?: string;
}

export interface Receipt { taken: boolean; outcome: string; unsent?: boolean; by?: string }

export interface Sent { method: string; url: string; status?: number; rule?: string; error?: string; refused?: string }

export interface Ending {
  id: string; run: string; summary: string; outcome: string; by?: string; note?: string; answered?: string;
  endpoint?: boolean; standing?: string; requests: Sent[]; more?: number; live: boolean; broken?: boolean;
}

/** All that a tab knows of one question. A link to a closed one brings no card. */
export interface Asking { id: string; run: string; open?: boolean; card?: Card; receipt?: Receipt; ending?: Ending; problem?: string }

export interface Standing {
  id: string; question: string; approve: boolean; by: string; note?: string; given: string;
  name: string; free: string[]; rule?: string; asked_by?: string;
}

export interface Snapshot { now: string; runs: Status[]; questions: Card[]; standing?: { run: string; revision: number }[] }

export interface Frame {
  jpeg: string | null; width: number; height: number; url: string; title: string; dialog?: string;
  driver?: "you" | "you_elsewhere" | "another"; clock_runs?: boolean;
}

export interface Input {
  type: string; x?: number; y?: number; delta_x?: number; delta_y?: number;
  clicks?: number; key?: string; modifiers?: number; text?: string;
}

export interface Asked {
  id: string; kind: string; summary: string; fields?: Field[]; facts?: Field[]; warnings?: string[];
  picture?: string; outcome?: string; by?: string; note?: string; answered?: string; recheck?: string;
  findings?: Finding[]; endpoint?: boolean; standing?: string;
}

export interface Counts { actions: number; questions: number; writes: number; reads: number; blocked: number }

/** A row of the list of runs. */
export interface Listed extends Status {
  server?: string; resume?: string;
  summary?: { seconds: number; counts: Counts; verification: string; verdict?: string; label?: string };
}

export interface Step {
  seq: number; time: string; kind: string; actor: string; title: string;
  page?: string; url?: string; reason?: string; rule?: string; message?: string;
  count?: number; reads?: number; picture?: string; question?: Asked;
  requests?: { method: string; url: string; status?: number; rule?: string; error?: string; refused?: string; fields?: Field[] }[];
  unlisted?: number; fields?: Field[]; fix?: { line?: string; flag?: string; advice?: string }; counts?: Counts;
}

export interface Timeline {
  verification: { state: string; label: string; message: string };
  verdict?: { status: string; label: string; why: string[] };
  last_seq: number; left_out?: number;
  counts: Counts;
  steps?: Step[];
}

/** What a page is given. `signal` aborts when the person leaves it. */
export interface Visit { session: Session; signal: AbortSignal }

export type Child = Node | string | boolean | null | undefined | Child[];
