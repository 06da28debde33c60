// Lets Python follow a link.

import { go } from "../navigation.js";

export default function ({ href }) {
  go(href);
  return null;
}
