// An accessibility tree in the shapes that collectors write: nested JSON, Python's repr of it,
// Chromium's flat list of nodes, XML, or indented lines. A node is { role, name, facts, children() }.

const ROLES = ["role", "control_type", "controlType", "tag", "type", "class"];
const NAMES = ["name", "title", "label", "text"];
const PYTHON = /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\b(?:True|False|None)\b|,\s*\)|[()]/g;
const PYTHON_WORDS = { True: "true", False: "false", None: "null", "(": "[" };
const ESCAPES = { n: "\n", r: "\r", t: "\t" };

/** The top nodes, or none if the text is no tree. */
export function outline(text) {
  const value = json(text) ?? text;
  if (typeof value !== "string") return fromData(value);
  const inner = value.trim();
  if (inner.startsWith("<")) return fromXml(inner);
  const data = /^[[{]/.test(inner) && (json(inner) ?? json(inner.replace(PYTHON, asJson)));
  return data ? fromData(data) : fromLines(value);
}

function json(text) {
  // An id may be too large for a number.
  const exact = (_, value, context) => (Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value);
  try {
    return JSON.parse(text, /\d{16}/.test(text) ? exact : undefined);
  } catch {
    return null;
  }
}

function asJson(token) {
  if (!/^['"]/.test(token)) return PYTHON_WORDS[token] ?? "]";
  const character = (_, code) => (code.length > 1 ? String.fromCodePoint(parseInt(code.slice(1), 16)) : (ESCAPES[code] ?? code));
  return JSON.stringify(token.slice(1, -1).replace(/\\(x[\da-f]{2}|u[\da-f]{4}|U000[\da-f]{5}|.)/g, character));
}

function isObject(value) {
  return value != null && typeof value === "object" && !Array.isArray(value);
}

function objects(list) {
  return Array.isArray(list) ? list.filter(isObject) : [];
}

function fromData(data) {
  const tops = objects(Array.isArray(data) ? data : (data.nodes ?? [data.root ?? data]));
  if (tops.some((one) => Array.isArray(one.childIds))) {
    const byId = new Map(tops.map((one) => [one.nodeId, one]));
    const inner = new Set(tops.flatMap((one) => one.childIds ?? []));
    const linked = ({ childIds, ...rest }) => node(rest, () => objects([childIds ?? []].flat().map((id) => byId.get(id))).map(linked));
    return tops.filter((one) => !inner.has(one.nodeId)).map(linked);
  }
  const nested = ({ children, ...rest }) => node(rest, () => objects(children).map(nested));
  return tops.some((one) => ["children", ...ROLES].some((key) => key in one)) ? tops.map(nested) : [];
}

function node(fields, children) {
  const words = (value) => {
    const plain = value?.value ?? value;
    return typeof plain === "string" ? plain : JSON.stringify(plain);
  };
  const given = Object.keys(fields).filter((key) => fields[key] != null && words(fields[key]) !== "");
  const [role, name] = [ROLES, NAMES].map((keys) => keys.find((key) => given.includes(key)));
  const facts = given.filter((key) => key !== role && key !== name).map((key) => `${key}=${words(fields[key])}`);
  return { role: role ? words(fields[role]) : "", name: name ? words(fields[name]) : "", facts, children };
}

function fromXml(text) {
  const parsed = new DOMParser().parseFromString(text, "application/xml");
  const element = (one) => {
    const attributes = Object.fromEntries([...one.attributes].map(({ name, value }) => [name === "Name" ? "name" : name, value]));
    const own = one.children.length ? "" : one.textContent.trim();
    return node({ tag: one.localName, text: own, ...attributes }, () => [...one.children].map(element));
  };
  return parsed.querySelector("parsererror") ? [] : [element(parsed.documentElement)];
}

function fromLines(text) {
  const open = [{ depth: -1, below: [] }];
  let isNested = false;
  for (const line of text.split("\n").filter((one) => one.trim())) {
    const [depth, below] = [line.search(/\S/), []];
    while (open.at(-1).depth >= depth) open.pop();
    isNested ||= open.length > 1;
    open.at(-1).below.push({ role: "", name: line.trim(), facts: [], children: () => below });
    open.push({ depth, below });
  }
  return isNested ? open[0].below : [];
}
