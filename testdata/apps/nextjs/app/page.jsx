"use client";

import { useActionState, useEffect, useState } from "react";
import { signIn } from "./actions";

export default function SignIn() {
  const [error, action] = useActionState(signIn, "");
  // Before hydration the browser would post the form itself, and runs would differ in what they send.
  const [hydrated, setHydrated] = useState(false);
  useEffect(() => setHydrated(true), []);
  return (
    <form action={action}>
      <h1>Sign in</h1>
      <label>
        User <input name="user" type="text" autoComplete="username" />
      </label>
      <label>
        Password <input name="password" type="password" autoComplete="current-password" />
      </label>
      <button disabled={!hydrated}>Sign in</button>
      <p>{error}</p>
    </form>
  );
}
