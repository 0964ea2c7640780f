"use server";

import { randomUUID } from "node:crypto";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { cookies } from "next/headers";
import { redirect } from "next/navigation";

const file = () => `${process.env.HOME}/data.json`;
const load = () => JSON.parse(readFileSync(file(), "utf8"));

function change(edit) {
  const data = load();
  edit(data);
  writeFileSync(`${file()}.new`, JSON.stringify(data));
  renameSync(`${file()}.new`, file());
  return data.items;
}

async function requireSession() {
  if (!load().sessions.includes((await cookies()).get("session")?.value)) redirect("/");
}

export async function signIn(_previous, form) {
  const { user, password } = load();
  if (form.get("user") !== user || form.get("password") !== password) return "Wrong user or password";
  const session = randomUUID();
  change((data) => data.sessions.push(session));
  (await cookies()).set("session", session, { httpOnly: true, secure: true, sameSite: "lax" });
  redirect("/items");
}

export async function listItems() {
  await requireSession();
  return load().items;
}

export async function addItem(_previous, form) {
  await requireSession();
  const item = { id: randomUUID(), name: form.get("name"), quantity: Number(form.get("quantity")) };
  change((data) => data.items.push(item));
  return item.id;
}

export async function deleteItem(id) {
  await requireSession();
  return change((data) => (data.items = data.items.filter((item) => item.id !== id)));
}
