// Shows a grid of faces. Cards are made once and reused; those off the screen cost no layout and load no picture.

import { clock, h } from "./dom.js";

export const anchorOf = (face) => face.frames.find((frame) => frame.index === face.anchor);

/** A picture's address changes with its content, because a live face may be replaced. */
export const pictureUrl = (base, face, kind) => `${base}/${face.images[kind]}?${face.sha256[kind]?.slice(0, 12) ?? ""}`;

export class Grid {
  #cards = new Map();
  #base;
  #onopen;

  constructor(base, onopen) {
    [this.#base, this.#onopen] = [base, onopen];
    this.element = h("div.grid", { role: "group", ariaLabel: "Faces", onkeydown: (event) => this.#move(event) });
    this.element.addEventListener("focusin", ({ target }) => this.#makeTabStop(target));
  }

  show(faces) {
    const cards = faces.map((face) => this.#card(face));
    const focused = document.activeElement;
    if (cards.length !== this.element.children.length || cards.some((card, at) => card !== this.element.children[at])) {
      this.element.replaceChildren(...cards);
    }
    this.#makeTabStop(cards.includes(focused) ? focused : cards[0]);
    if (cards.includes(focused)) focused.focus({ preventScroll: true });
  }

  /** Drops the cards that are not shown, so that a live grid does not grow for days. */
  forgetHidden() {
    for (const [key, card] of this.#cards) if (!card.parentNode) this.#cards.delete(key);
  }

  #card(face) {
    const src = pictureUrl(this.#base, face, face.images.restored ? "restored" : "fused");
    if (!this.#cards.has(src)) {
      const time = face.arrived ? new Date(face.arrived).toLocaleTimeString() : clock(anchorOf(face).time_s);
      const tag = face.revision ? "revised" : !face.images.restored && "not restored";
      const card = h(
        "button.card",
        { tabIndex: -1, title: face.source, onclick: () => this.#onopen(face) },
        h("img", { loading: "lazy", src, alt: `Face ${face.id}` }),
        h("span", {}, h("b", {}, time), tag ? h("span.tag", {}, tag) : h("span.quiet", {}, face.id)),
        h("small", {}, h("span", {}, `${Math.round(face.size_px)} px`), `quality ${face.quality.toFixed(2)}`),
      );
      this.#cards.set(src, card);
    }
    return this.#cards.get(src);
  }

  /** Tab enters and leaves the grid in one step; the arrows move within it. */
  #makeTabStop(card) {
    if (this.tabStop) this.tabStop.tabIndex = -1;
    if ((this.tabStop = card)) card.tabIndex = 0;
  }

  #move(event) {
    const cards = [...this.element.children];
    const at = cards.indexOf(event.target);
    const across = getComputedStyle(this.element).gridTemplateColumns.split(" ").length;
    const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across, Home: -at, End: cards.length - 1 - at };
    if (!(event.key in steps)) return;
    event.preventDefault();
    cards[at + steps[event.key]]?.focus();
  }
}
