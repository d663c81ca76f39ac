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

const SPACE = String.raw`\t\n\f\r `;
const NOT_SPACE = String.raw`\0-\x08\x0b\x0e-\x1f!-\u{10ffff}`;
/** No browser compiles this. It stands for what Go refuses, and for what has no translation. */
const REFUSED = "\\q";

const renamed: Record<string, string> = {
  "\\A": "(?<![^])",
  "\\z": "(?![^])",
  "(?P<": "(?<",
  "\\s": `[${SPACE}]`,
  "\\S": `[${NOT_SPACE}]`,
};

/** Returns the expression that matches just this text, in Go and here. */
export const quote = (text: string): string => text.replace(/[\\.+*?()|[\]{}^$]/g, "\\$&");

const hex = (c: string): string => `\\x${c.charCodeAt(0).toString(16).padStart(2, "0")}`;

const escapes = String.raw`\\[pPx]\{[^}]*\}|\\[pP]\w|\\.`;
const sets = String.raw`\[:\^?\w+:\]|\\[dDwWsS]|\\[pP](?:\{[^}]*\}|\w)`;
const inClass = new RegExp(String.raw`(${sets})(-?)|(?<=^\[\^?)\]|${escapes}`, "g");
const classes = String.raw`\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]`;
const tokens = new RegExp(String.raw`\\Q(.*?)(?:\\E|$)|${escapes}|${classes}|\(\?(?:P<|<?[=!])|\{\d+,?\d*\}|[{}\]]`, "g");

function translateEscape(token: string): string {
  const [, kind, name] = /^\\([pPx])(?:\{|(?<!x))(\w+)\}?$/.exec(token) ?? [];
  if (kind === "x") return `\\u{${name}}`;
  if (kind) return `\\${kind}{${name.length > 2 ? "Script=" : ""}${name}}`;
  if (/^\\[1-9cku]|^\(\?/.test(token)) return REFUSED;
  // Go lets any punctuation be escaped, and takes a lone bracket for itself.
  return /^\\?[\W_]$/.test(token) ? hex(token.slice(-1)) : token;
}

function translateSet(set: string): string {
  if (set[0] === "[") return posixClasses[set.slice(2, -2)] ?? REFUSED;
  return { "\\s": SPACE, "\\S": NOT_SPACE }[set] ?? translateEscape(set);
}

function translate(token: string, literal: string | undefined): string {
  if (literal !== undefined) return quote(literal);
  if (token[0] !== "[") return renamed[token] ?? translateEscape(token);
  // After a set, as in [\w-.], a dash is no range.
  return token.replace(inClass, (inner, set: string | undefined, dash: string) =>
    set ? translateSet(set) + (dash && hex(dash)) : translateEscape(inner),
  );
}

/** Lets an expression match its own text too, since people paste such text as res(u). One like ||r|| would otherwise match all. */
export function orAsTyped(expression: string): string {
  if (/^\||(?<!\\)\|(\||$)/.test(expression)) return quote(expression);
  return quote(expression) === expression || expression.includes("\\") ? expression : `${expression}|${quote(expression)}`;
}

/** A row shows a space between message and fields, where their text has a tab. */
export const withTabs = (expression: string): string =>
  expression.replace(new RegExp(`${tokens.source}| `, "g"), (token) => (token === " " ? "[ \\t]" : token));

/** Compiles an expression as hpclog cat --grep takes it, in Go's syntax. Throws a SyntaxError for a bad one. */
export function compile(expression: string, matchCase: boolean): RegExp {
  const [, flags = "", rest] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(expression) ?? [];
  // A leading .* changes no result, and would make the search try every start to its end.
  const source = rest.replace(/^\.\*(?![?*+{])/, "").replace(tokens, translate);
  return new RegExp(source, [...new Set(`${flags}u${matchCase ? "" : "i"}`)].join(""));
}
