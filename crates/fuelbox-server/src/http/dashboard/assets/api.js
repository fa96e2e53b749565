// Calls the server's routes, and stores the token that they need.

const TOKEN_KEY = "fuelbox-token";

export class SignInNeeded extends Error {}

export const hasToken = () => sessionStorage.getItem(TOKEN_KEY) !== null;
export const forgetToken = () => sessionStorage.removeItem(TOKEN_KEY);
// A header may hold only ASCII. Every valid token is ASCII, so replacing other characters spoils no valid one.
export const storeToken = (token) => sessionStorage.setItem(TOKEN_KEY, token.trim().replace(/[^ -~]/g, "?"));

/** Fetches the JSON at `path`. Parameters that are empty are left out. */
export async function get(path, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN_KEY)}` } : {};
  const response = await fetch(`${path}?${query}`, { headers }).catch(() => {
    throw new Error("The server does not answer. What you see may be out of date.");
  });
  if (response.status === 401) throw new SignInNeeded();
  if (response.ok) return response.json();
  const body = await response.json().catch(() => null);
  throw new Error(body?.engine_error?.message ?? `The server answered ${response.status}.`);
}
