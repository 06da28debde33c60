// The turns that all plots of an episode show. It moves along when the cursor leaves it.

const NARROWEST = 10;

export class Span {
  #watchers = [];

  constructor(cursor) {
    Object.assign(this, { last: cursor.last, cursor, start: 0, length: Math.max(cursor.last, 1) });
    cursor.watch((turn) => {
      if (turn < this.start || turn > this.start + this.length) this.#centre();
    });
  }

  watch(watcher) {
    this.#watchers.push(watcher);
  }

  get isWhole() {
    return this.length >= this.last;
  }

  get isNarrowest() {
    return this.length <= NARROWEST;
  }

  zoom(factor) {
    this.length = Math.min(Math.max(Math.round(this.length * factor), NARROWEST), this.last || 1);
    this.#centre();
  }

  /** From 0 at the left edge to 1 at the right. */
  place(turn) {
    return (turn - this.start) / this.length;
  }

  turnAt(place) {
    return Math.round(this.start + Math.max(0, Math.min(place, 1)) * this.length);
  }

  #centre() {
    const start = Math.round(this.cursor.turn - this.length / 2);
    this.start = Math.max(Math.min(start, this.last - this.length), 0);
    for (const watcher of this.#watchers) watcher();
  }
}
