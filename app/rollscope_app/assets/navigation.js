// Links within the dashboard: no reload, and one step in the browser's history each.
// Streamlit reruns the page that the address names whenever it sees a popstate event.

const HOME = new URL(".", document.baseURI);

export function go(href) {
  const target = new URL(href, document.baseURI);
  if (target.href === location.href) return;
  history.pushState({}, "", target);
  dispatchEvent(new PopStateEvent("popstate", { state: {} }));
  document.querySelector("[data-testid=stMain]")?.scrollTo(0, 0);
}

/** Keeps a parameter in the address without telling Streamlit, which would redraw the page. */
export function remember(name, value) {
  const address = new URL(location.href);
  if (value == null) address.searchParams.delete(name);
  else address.searchParams.set(name, value);
  history.replaceState(history.state, "", address);
}

export function parameter(name) {
  return new URLSearchParams(location.search).get(name);
}

function linkFor(target) {
  const direct = target.closest(".block a[href]");
  if (direct || target.closest("button, summary") || String(getSelection())) return direct;
  return target.closest(".block tbody tr")?.querySelector("a.lead");
}

function isPage({ href, target }) {
  return !target && new URL(".", href).href === HOME.href;
}

document.addEventListener("click", (event) => {
  const link = linkFor(event.target);
  if (!link || !isPage(link) || event.button || event.defaultPrevented) return;
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) {
    if (!link.contains(event.target)) open(link.href);
    return;
  }
  event.preventDefault();
  go(link.href);
});
