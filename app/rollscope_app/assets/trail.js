// The list that an episode was opened from, so that the next one is a key away.

const KEY = "rollscope.trail";

export function keepTrail(trail) {
  sessionStorage.setItem(KEY, JSON.stringify(trail));
}

/** { id, query, place }, if the episode was reached through a list. */
export function trailTo(id) {
  const trail = JSON.parse(sessionStorage.getItem(KEY));
  return trail?.id === id ? trail : null;
}

document.addEventListener("click", ({ target }) => {
  const row = target.closest("[data-list] tbody tr");
  if (!row) return;
  const query = JSON.parse(row.closest("[data-list]").dataset.list);
  const id = new URL(row.querySelector("a.lead").href).searchParams.get("id");
  keepTrail({ id, query, place: query.offset + row.sectionRowIndex });
});
