// A sentence of an import's report, with the form's options in place of command-line flags.

import { inPageWords } from "../upload/flags.js";

/** @param {{ text: string }} data */
export default function ({ text }) {
  return inPageWords(text, "in the preview");
}
