const posixClasses: Record<string, string> = {
  alnum: "0-9A-Za-z",
  alpha: "A-Za-z",
  ascii: "\\0-\\x7f",
  blank: "\\t ",
  cntrl: "\\0-\\x1f\\x7f",
  digit: "0-9",
  graph: "!-~",
  lower: "a-z",
  print: " -~",
  punct: "!-/:-@\\x5b-`{-~",
  space: "\\t-\\r ",
  upper: "A-Z",
  word: "\\w",
  xdigit: "0-9A-Fa-f",
};

const renamed: Record<string, string> = {
  "\\A": "(?<![^])",
  "\\z": "(?![^])",
  "(?P<": "(?<",
  "\\s": "[\\t\\n\\f\\r ]",
  "\\S": "[^\\t\\n\\f\\r ]",
};

/** Returns the expression that matches just this text, in Go and here. */
export const quote = (text: string): string => text.replace(/[\\.+*?()|[\]{}^$]/g, "\\$&");

const hex = (c: string): string => `\\x${c.charCodeAt(0).toString(16).padStart(2, "0")}`;

const escapes = String.raw`\\[pPx]\{[^}]*\}|\\[pP]\w|\\.`;
const inClass = new RegExp(String.raw`\[:(\w+):\]|(?<=^\[\^?)\]|${escapes}`, "g");
const tokens = new RegExp(String.raw`\\Q(.*?)(?:\\E|$)|${escapes}|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\(\?P<|\{\d+,?\d*\}|[{}\]]`, "g");

function translateEscape(token: string): string {
  const [, kind, name] = /^\\([pPx])(?:\{|(?<!x))(\w+)\}?$/.exec(token) ?? [];
  if (kind === "x") return `\\u{${name}}`;
  if (kind) return `\\${kind}{${name.length > 2 ? "Script=" : ""}${name}}`;
  // Go lets any punctuation be escaped, and takes a lone bracket for itself.
  return /^\\?[\W_]$/.test(token) ? hex(token.slice(-1)) : token;
}

function translate(token: string, literal: string | undefined): string {
  if (literal !== undefined) return quote(literal);
  if (token[0] !== "[") return renamed[token] ?? translateEscape(token);
  return token.replace(inClass, (inner, name: string | undefined) => (name ? (posixClasses[name] ?? "\\q") : translateEscape(inner)));
}

/** Compiles an expression as hpclog cat --grep takes it, in Go's syntax. Throws a SyntaxError for a bad one. */
export function compile(expression: string, matchCase: boolean): RegExp {
  const [, flags = "", rest] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(expression) ?? [];
  // A leading .* changes no result, and would make the search try every start to its end.
  const source = rest.replace(/^\.\*(?![?*+{])/, "").replace(tokens, translate);
  return new RegExp(source, [...new Set(`${flags}u${matchCase ? "" : "i"}`)].join(""));
}
