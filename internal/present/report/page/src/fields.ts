/** Returns where a text's fields begin, after a tab, or -1. A tab after a newline only continues the message. */
function fieldsAt(text: string): number {
  let tab = text.indexOf("\t");
  if (text.includes("\t", tab + 1)) tab = text.lastIndexOf("\t"); // only now, since it is much slower
  return tab < 0 || text[tab - 1] === "\n" ? -1 : tab + 1;
}

export function split(text: string): [message: string, fields: string] {
  const at = fieldsAt(text);
  return at < 0 ? [text, ""] : [text.slice(0, at - 1), text.slice(at)];
}

export const unindent = (message: string): string => message.replaceAll("\n\t", "\n");

/** Returns keys and values. Values keep their quotes. */
export function pairsOf(fields: string): [key: string, value: string][] {
  const pairs = fields.matchAll(/("(?:[^"\\]|\\.)*"|[^ ="]+)=("(?:[^"\\]|\\.)*"|[^ ]*)/g);
  return [...pairs].map(([, key, value]) => [unquote(key), value]);
}

/** Undoes the escapes of quotes, backslashes and newlines. Other control characters stay escaped, or they would not show. */
export function unquote(word: string): string {
  return word.startsWith('"') ? word.slice(1, -1).replace(/\\(["\\n])/g, (_, c: string) => (c === "n" ? "\n" : c)) : word;
}
