// Shows what a finished case suggests: which faces are one person, and which finds are no face.

import { clock, counted, fill, h } from "./dom.js";
import { pictureUrl } from "./grid.js";

const span = (face) => `${face.source}, ${clock(face.first_time_s)} to ${clock(face.last_time_s)}`;

export function showPeople(element, base, { people, faces }, onopen) {
  const byId = new Map(faces.map((face) => [face.id, face]));
  const appearance = (face) =>
    h(
      "button.appearance",
      { onclick: () => onopen(face) },
      h("img", { loading: "lazy", src: pictureUrl(base, face, "fused"), alt: `Appearance ${face.id}` }),
      h("small", {}, span(face)),
    );
  const repeated = people?.filter((person) => person.faces.length > 1) ?? [];
  const rows = repeated.map((person) => h("div.person", {}, h("b", {}, person.id), person.faces.map((id) => appearance(byId.get(id)))));
  const summary = h("summary", {}, `Perhaps seen more than once: ${repeated.length} of ${people?.length} people`);
  const caution = h("p.quiet", {}, "This grouping is a suggestion from likeness. Compare the pictures before you rely on it.");
  fill(element, repeated.length > 0 && h("details", { open: true }, summary, caution, h("div.people", {}, rows)));
}

export function showDoubtful(element, base, { doubtful }) {
  const picture = (find) =>
    h(
      "div.appearance",
      {},
      h("img", { loading: "lazy", src: pictureUrl(base, find, "original"), alt: `Doubtful find ${find.id}` }),
      h("small", {}, span(find)),
    );
  const summary = h("summary", {}, counted(doubtful.length, "doubtful find"));
  const advice = h("p.quiet", {}, "These are probably no faces. If one is, use “Mark a missed face”.");
  fill(element, doubtful.length > 0 && h("details", {}, summary, advice, h("div.person", {}, doubtful.map(picture))));
}
