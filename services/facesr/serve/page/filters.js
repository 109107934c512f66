// Filters and sorts a case's faces.

import { fill, h, labelled, select } from "./dom.js";
import { anchorOf } from "./grid.js";

const ORDERS = {
  Time: (a, b) => a.source.localeCompare(b.source, "en", { numeric: true }) || anchorOf(a).time_s - anchorOf(b).time_s,
  Quality: (a, b) => b.quality - a.quality,
  Size: (a, b) => b.size_px - a.size_px,
};
const KINDS = {
  All: () => true,
  Restored: (face) => face.images.restored,
  "Not restored": (face) => !face.images.restored,
  Revised: (face) => face.revision,
};
const named = (table) => Object.keys(table).map((name) => [name, name]);

export function filters(onchange) {
  const number = (ariaLabel, step, placeholder) => h("input", { type: "number", min: 0, step, placeholder, ariaLabel, oninput: onchange });
  const [order, kind, source] = [named(ORDERS), named(KINDS), []].map((options) => select(options, onchange));
  const [size, quality] = [number("Least size", 1, "px"), number("Least quality", 0.05, "quality")];
  const [from, to] = [number("From second", "any", "from, s"), number("To second", "any", "to, s")];
  const [sources, count] = [labelled("Source", source), h("span.quiet", { role: "status" })];
  const element = h(
    "div.row.toolbar",
    {},
    [labelled("Sort by", order), labelled("Show", kind), sources],
    [labelled("At least", [size, quality]), labelled("Seen", [from, to]), count],
  );

  function apply(faces) {
    const names = [...new Set(faces.map((face) => face.source))];
    if (source.length !== names.length + 1) {
      const { value } = source;
      fill(source, h("option", { value: "" }, "All"), names.map((name) => h("option", { value: name }, name))).value = value;
    }
    sources.hidden = names.length < 2;
    const wanted = (face) =>
      KINDS[kind.value](face) &&
      (!source.value || face.source === source.value) &&
      face.size_px >= +size.value &&
      face.quality >= +quality.value &&
      (!from.value || face.last_time_s >= +from.value) &&
      (!to.value || face.first_time_s <= +to.value);
    const shown = faces.filter(wanted).sort(ORDERS[order.value]);
    count.textContent = shown.length === faces.length ? "Restored pictures" : `${shown.length} of ${faces.length}`;
    return shown;
  }
  return { element, apply };
}
