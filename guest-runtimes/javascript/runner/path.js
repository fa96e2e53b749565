// The common part of Node's `path`.

import { getcwd } from "qjs:os";

const isAbsolute = (text) => text.startsWith("/");
const trimmed = (text) => text.replace(/(?<=.)\/+$/, "");

function normalize(text) {
  const names = [];
  for (const name of text.split("/").filter((name) => name && name !== ".")) {
    if (name !== "..") names.push(name);
    else if (names.length && names.at(-1) !== "..") names.pop();
    else if (!isAbsolute(text)) names.push(name);
  }
  return (isAbsolute(text) ? "/" : "") + names.join("/") || ".";
}

function basename(text, suffix = "") {
  const name = trimmed(text).split("/").pop();
  return name !== suffix && name.endsWith(suffix) ? name.slice(0, name.length - suffix.length) : name;
}

export const path = {
  sep: "/",
  isAbsolute,
  normalize,
  basename,
  dirname: (text) => trimmed(trimmed(text).replace(/[^/]*$/, "")) || ".",
  extname: (text) => /(?<=.)\.[^.]*$/.exec(basename(text))?.[0] ?? "",
  join: (...parts) => normalize(parts.filter(Boolean).join("/")),
  resolve: (...parts) => normalize(parts.reduce((base, part) => (isAbsolute(part) ? part : `${base}/${part}`), getcwd()[0])),
};
