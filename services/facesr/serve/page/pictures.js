// Shows a face's three pictures, side by side or under a slider. Zoom never smooths: each square is a true pixel.

import { fill, h, labelled, select, sentence } from "./dom.js";
import { anchorOf, pictureUrl } from "./grid.js";

const KINDS = { original: "the camera's pixels", fused: "frames combined, no learning", restored: "a neural network's estimate" };
const capital = (kind) => kind[0].toUpperCase() + kind.slice(1);

/** `view` keeps the choices from one face to the next. */
export function pictures(base, face, view) {
  const image = (kind, extra = "") => h(`img${extra}`, { src: pictureUrl(base, face, kind), alt: `${capital(kind)} picture of face ${face.id}` });
  const present = Object.keys(KINDS).filter((kind) => face.images[kind]);
  const body = h("div");

  function pane(...content) {
    function onscroll() {
      for (const other of body.querySelectorAll(".pane")) if (other !== element) other.scrollTo(element.scrollLeft, element.scrollTop);
    }
    const element = h("div.pane", { onscroll }, content);
    return element;
  }

  function sideBySide() {
    const figure = ([kind, words]) => {
      const content = face.images[kind] ? image(kind) : h("p", {}, sentence(`Not restored: ${face.not_restored}`));
      return h("figure", {}, pane(content), h("figcaption", {}, h("b", {}, capital(kind)), `: ${words}`));
    };
    return h("div.three", {}, Object.entries(KINDS).map(figure));
  }

  function wipe() {
    const shown = pane();
    const choose = (side, fallback) => {
      const options = present.map((kind) => [kind, capital(kind)]);
      return select(options, ({ target }) => ((view[side] = target.value), paint()), present.includes(view[side]) ? view[side] : fallback);
    };
    const [left, right] = [choose("left", present[0]), choose("right", present.at(-1))];
    const paint = () => fill(shown, image(right.value), image(left.value, ".over"));
    const oninput = ({ target }) => shown.style.setProperty("--at", `${target.value}%`);
    paint();
    const sides = h("div.row", {}, h("div.grow", {}, labelled("Left", left)), labelled("Right", right));
    return h("div.wipe", {}, shown, h("input", { type: "range", ariaLabel: "Slider", oninput }), sides);
  }

  function zoom() {
    const [left, , right] = anchorOf(face).crop;
    body.style.setProperty("--side", view.zoom ? `${((right - left) * view.zoom) / devicePixelRatio}px` : "100%");
    for (const it of body.querySelectorAll(".pane")) it.scrollTo((it.scrollWidth - it.clientWidth) / 2, (it.scrollHeight - it.clientHeight) / 2);
  }

  function draw() {
    fill(body, view.slider ? wipe() : sideBySide());
    zoom();
  }

  // The factors are even, so that the pixels of the enlarged pictures are whole too.
  const zooms = [["", "Fit"], ...["2", "4", "8", "16", "32"].map((factor) => [factor, `${factor}×`])];
  const layouts = [["", "Side by side"], ["1", "Slider"]];
  body.addEventListener("load", zoom, true);
  draw();
  const controls = h(
    "div.row",
    {},
    labelled("Compare", select(layouts, ({ target }) => ((view.slider = target.value), draw()), view.slider)),
    labelled("Zoom", select(zooms, ({ target }) => ((view.zoom = target.value), zoom()), view.zoom)),
  );
  return [h("h2", {}, "Pictures"), controls, body];
}
