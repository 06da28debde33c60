// Previews an upload with the fields that the user chose, on top of those that the run remembers.

import { preview } from "./sending.js";

/**
 * @typedef {Record<string, string>} FieldMap
 * @typedef {{ run: string, replace: boolean, reset_options: boolean, options: object }} NewImport
 */

/**
 * The server uses a remembered map only if it is given none, so a choice is sent with the rest.
 * The result's `request` is what to start the import with.
 * @param {{ id: string }} job
 */
export function previewer(job) {
  /** @type {Map<string, FieldMap>} */
  const maps = new Map();

  /**
   * @param {NewImport} form
   * @param {FieldMap} chosen
   * @param {boolean} onlyIfUnclear
   */
  return async (form, chosen, onlyIfUnclear) => {
    const key = JSON.stringify(form);
    const hasChoices = Object.keys(chosen).length > 0;
    let remembered = maps.get(key);
    if (!(hasChoices && remembered)) {
      const found = await preview(job, form, onlyIfUnclear);
      remembered = /** @type {FieldMap} */ (found.report.remembered?.map ?? {});
      maps.set(key, remembered);
      if (!hasChoices) return { preview: found, remembered, request: form };
    }
    const request = { ...form, options: { ...form.options, map: { ...remembered, ...chosen } } };
    return { preview: await preview(job, request, onlyIfUnclear), remembered, request };
  };
}
