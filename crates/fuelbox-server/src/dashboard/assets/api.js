// The server's routes, and the token for them.

const TOKEN = "fuelbox-token";

export class SignInNeeded extends Error {}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const forgetToken = () => sessionStorage.removeItem(TOKEN);
// A header holds only ASCII, as every real token does.
export const keepToken = (token) => sessionStorage.setItem(TOKEN, token.trim().replace(/[^ -~]/g, "?"));

/** The JSON at `path`. Parameters that are empty are left out. */
export async function get(path, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : {};
  const response = await fetch(`${path}?${query}`, { headers }).catch(() => {
    throw new Error("The server does not answer. What you see may be out of date.");
  });
  if (response.status === 401) throw new SignInNeeded();
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => null);
  throw new Error(refusal?.engine_error?.message ?? `The server answered ${response.status}.`);
}
