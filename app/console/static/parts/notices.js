// The server's warnings and refusals. Where one names an option of the API, it leads to that option's field.

import { h } from "./dom.js";

const MOST_SHOWN = 4;
// An option is named as `sheet`, or given with a value as skip_malformed=true or types=Postal code:text.
const MENTION = /`(\w+)`|`?\b(types)=(.+?:(?:numeric|categorical|datetime|text))`?|`?\b(\w+)=([\w-]+)`?/g;

/** `mention(name, value)` gives the element that stands for an option, or nothing if it knows no such option. */
export function withMentions(text, mention = () => null) {
  const pieces = [];
  let end = 0;
  for (const match of text.matchAll(MENTION)) {
    const [name, value] = match.slice(1).filter(Boolean);
    pieces.push(text.slice(end, match.index), mention(name, value) ?? (value ? match[0] : h("code", name)));
    end = match.index + match[0].length;
  }
  return [...pieces, text.slice(end)];
}

export function notices(warnings, mention) {
  const all = [...new Set(warnings)].map((warning) => h("p.notice", withMentions(warning, mention)));
  if (all.length <= MOST_SHOWN + 1) return all;
  const rest = all.slice(MOST_SHOWN);
  return [
    all.slice(0, MOST_SHOWN),
    h("details", h("summary", `${rest.length} more warnings`), h("div.stack", rest)),
  ];
}
