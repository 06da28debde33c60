// What to do about token ids that no tokenizer has decoded. It depends on who is reading.

import { get } from "../api.js";
import { h, replace } from "../dom.js";
import { pageLink } from "../navigation.js";

export function tokenizerAdvice(episode, lack) {
  const remedy = h("span");
  const settings = h("a", { href: pageLink("settings", { run: episode.run_id }) }, "the run's settings");
  const remedies = { guest: null, viewer: " An editor can add the policy's tokenizer." };
  const offer = ({ role }) => replace(remedy, role in remedies ? remedies[role] : [" Add the policy's tokenizer in ", settings, "."]);
  get("me").then(offer, () => {});
  return h("div.notice", {}, lack, remedy);
}
