// The token lasts as long as the tab, and goes nowhere but into the Authorization header.
import { parseExactly } from "./json.js";

const KEY = "shasta-token";

export const token = () => sessionStorage.getItem(KEY);
export const keepToken = (text) => sessionStorage.setItem(KEY, text.trim());
export const forgetToken = () => sessionStorage.removeItem(KEY);

// Only to fill in the form: the server decides. Call it once the server has taken the token.
export function allowedRoots() {
  if (!token()) return "all";
  const bytes = atob(token().split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
  const { roots } = parseExactly(new TextDecoder().decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0))));
  return roots === "all" ? roots : roots.map(String);
}
