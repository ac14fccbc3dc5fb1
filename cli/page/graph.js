// The state graph: panning, zooming, and lighting up a part of it. Graphviz has laid it out.

class Graph {
  // Labels can be read at this many pixels for a point, and grow ungainly beyond the larger scale.
  static READABLE = 0.6;
  static LARGEST = 1.2;

  constructor(canvas, facts, onPick) {
    this.canvas = canvas;
    this.facts = facts;
    this.svg = canvas.querySelector("svg");
    const { x, y, width, height } = this.svg.viewBox.baseVal;
    this.bounds = { x, y, width, height };
    for (const title of this.svg.querySelectorAll("title")) title.remove();
    facts.boxes.forEach((box, index) => byId(`b${index}`).addEventListener("click", () => onPick(box, index)));
    this.listen();
    this.frame([byId("start")]);
    // A graph that is too large to read opens at its start.
    if (this.scale > this.scaleFor(this.bounds)) {
      this.scale = Graph.READABLE;
      this.y += canvas.clientHeight / this.scale / 2 - 30;
      this.show();
    }
  }

  listen() {
    byId("zoom-in").onclick = () => this.zoom(1.4);
    byId("zoom-out").onclick = () => this.zoom(1 / 1.4);
    byId("zoom-fit").onclick = () => {
      this.light([], []);
      this.fit(this.bounds);
    };
    new ResizeObserver(() => this.show()).observe(this.canvas);
    this.canvas.addEventListener("pointermove", (event) => {
      if (!event.buttons) return;
      this.x -= event.movementX / this.scale;
      this.y -= event.movementY / this.scale;
      this.show();
    });
    // A plain wheel is left to scroll the page. Pinching arrives with ctrlKey too.
    this.canvas.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(Math.exp(-Math.max(-50, Math.min(50, event.deltaY)) / 200), this.pointAt(event.clientX, event.clientY));
    });
  }

  pointAt(left, top) {
    return new DOMPoint(left, top).matrixTransform(this.svg.getScreenCTM().inverse());
  }

  show() {
    const width = this.canvas.clientWidth / this.scale;
    const height = this.canvas.clientHeight / this.scale;
    this.svg.setAttribute("viewBox", `${this.x - width / 2} ${this.y - height / 2} ${width} ${height}`);
  }

  scaleFor({ width, height }) {
    return Math.min(Graph.LARGEST, this.canvas.clientWidth / width, this.canvas.clientHeight / height);
  }

  fit(area) {
    this.x = area.x + area.width / 2;
    this.y = area.y + area.height / 2;
    this.scale = this.scaleFor(area);
    this.show();
  }

  zoom(factor, fixed = this) {
    const scale = Math.max(this.scaleFor(this.bounds) / 2, Math.min(6, this.scale * factor));
    this.x = fixed.x + ((this.x - fixed.x) * this.scale) / scale;
    this.y = fixed.y + ((this.y - fixed.y) * this.scale) / scale;
    this.scale = scale;
    this.show();
  }

  // Shows the whole graph if that can be read, and otherwise as little as holds the parts.
  frame(parts) {
    this.fit(this.bounds);
    if (this.scale >= Graph.READABLE) return;
    const edges = parts.map((part) => part.getBoundingClientRect());
    const extreme = (pick, side) => pick(...edges.map((edge) => edge[side]));
    const start = this.pointAt(extreme(Math.min, "left"), extreme(Math.min, "top"));
    const end = this.pointAt(extreme(Math.max, "right"), extreme(Math.max, "bottom"));
    this.fit({ x: start.x - 20, y: start.y - 20, width: end.x - start.x + 40, height: end.y - start.y + 40 });
  }

  // Lights up arrows with their ends, and further boxes. Returns the elements.
  light(arrows, boxes, colour) {
    for (const part of this.svg.querySelectorAll(".lit")) part.classList.remove("lit");
    const ends = arrows.flatMap((arrow) => this.facts.arrows[arrow]);
    const parts = [...arrows.map((arrow) => `a${arrow}`), ...[...ends, ...boxes].map((box) => `b${box}`)].map(byId);
    for (const part of parts) part.classList.add("lit");
    this.canvas.classList.toggle("focused", parts.length > 0);
    this.canvas.style.setProperty("--light", `var(--${colour})`);
    return parts;
  }

  lightRoute(route) {
    const parts = this.light(route?.arrows ?? [], [], "bad");
    if (parts.length > 0) this.frame(parts);
  }

  lightBox(box) {
    const leaving = this.facts.arrows.flatMap(([from], arrow) => (from === box ? [arrow] : []));
    this.light(leaving, [box], "accent");
  }

  // Shades a state by its share of the search, if it is in the picture.
  warm(state, share) {
    const node = byId(`b${this.facts.boxes.findIndex((box) => box.state === state)}`);
    node?.classList.add("warm");
    node?.style.setProperty("--heat", `${Math.round(45 * share)}%`);
  }
}

