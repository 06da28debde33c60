// Links that a chart makes: to a range of training steps, and to itself with some series hidden.

const STEP = /^train_step(>=|<=|=)(-?\d+)$/;

/**
 * Narrows a link to a range of steps. A null end stays as the link has it.
 * @param {string} href
 * @param {number | null} first
 * @param {number | null} last
 */
export function withSteps(href, first, last) {
  const [page, query] = href.split("?");
  const parameters = new URLSearchParams(query);
  const conditions = parameters.getAll("where");
  const kept = conditions.filter((condition) => !STEP.test(condition));
  let [low, high] = [first ?? -Infinity, last ?? Infinity];
  for (const [, test, step] of conditions.map((condition) => STEP.exec(condition) ?? [])) {
    if (test === ">=") low = Math.max(low, Number(step));
    if (test === "<=") high = Math.min(high, Number(step));
  }
  if (low === high) kept.push(`train_step=${low}`);
  if (low !== high && low > -Infinity) kept.push(`train_step>=${low}`);
  if (low !== high && high < Infinity) kept.push(`train_step<=${high}`);
  parameters.delete("where");
  parameters.delete("page");
  for (const condition of kept) parameters.append("where", condition);
  return `${page}?${parameters}`;
}

/**
 * The whole steps within a drag, or null if it holds none or all of them.
 * An end that passes the data is open, so that a live run's next steps still arrive.
 * @param {number[]} dragged
 * @param {number[]} steps
 * @returns {[number | null, number | null] | null}
 */
export function draggedSteps(dragged, steps) {
  const [first, last] = [Math.ceil(Math.min(...dragged)), Math.floor(Math.max(...dragged))];
  const [hasBefore, hasAfter] = [steps.some((step) => step < first), steps.some((step) => step > last)];
  const holdsSome = steps.some((step) => first <= step && step <= last);
  return holdsSome && (hasBefore || hasAfter) ? [hasBefore ? first : null, hasAfter ? last : null] : null;
}

/**
 * Replaces one chart's hidden series in a query string.
 * @param {string} query
 * @param {string} chart
 * @param {string[]} names
 */
export function withHidden(query, chart, names) {
  const parameters = new URLSearchParams(query);
  const others = parameters.getAll("hide").filter((one) => !one.startsWith(`${chart}:`));
  parameters.delete("hide");
  for (const one of new Set([...others, ...names.map((name) => `${chart}:${name}`)])) parameters.append("hide", one);
  return `?${parameters}`;
}
