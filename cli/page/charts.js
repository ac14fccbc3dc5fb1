// One figure of the report's timeline, as a chart of steps.

// The least of 2, 4, 6, 8, 10, 20, 40 ... that is no less than the value, so that its half is round too.
function roundTop(value) {
  const unit = 10 ** Math.max(0, Math.ceil(Math.log10(value || 1)) - 1);
  return 2 * unit * Math.max(1, Math.ceil(value / unit / 2));
}

function chart(timeline, key, title, colour) {
  const [left, right, top, bottom] = [44, 372, 8, 112];
  const last = timeline.at(-1);
  const highest = roundTop(timeline.reduce((most, point) => Math.max(most, point[key] ?? 0), 0));
  // Most happens in a run's first moments, so time is on a logarithmic scale.
  const end = Math.log10(Math.max(last.seconds, 0.001));
  const start = Math.max(Math.ceil(end) - 5, Math.ceil(Math.min(end, Math.log10(timeline[0].seconds))) - 1);
  const decades = Array.from({ length: Math.floor(end) - start + 1 }, (_, index) => 10 ** (start + index));
  const x = (seconds) => left + ((right - left) * Math.max(0, Math.log10(seconds) - start)) / (end - start);
  const y = (value) => bottom - ((bottom - top) * (value ?? 0)) / highest;
  const curve = `M${left} ${bottom}` + timeline.map((point) => `H${x(point.seconds)}V${y(point[key])}`).join("");
  const marker = vector("circle", { r: 3.5 });
  const reading = html("span", { class: "quiet" });
  const read = (point) => {
    populate(marker, { cx: x(point.seconds), cy: y(point[key]) }, []);
    reading.textContent = `${count(point[key])} at ${duration(point.seconds)}`;
  };
  const picture = vector(
    "svg",
    { viewBox: "0 0 392 132", role: "img", "aria-label": `${title} over time`, style: `color: var(--${colour})` },
    ...[0, highest / 2, highest].flatMap((value) => [
      vector("path", { class: "grid", d: `M${left} ${y(value)}H${right}` }),
      vector("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, rough(value)),
    ]),
    ...decades.flatMap((seconds) => [
      vector("path", { class: "grid", d: `M${x(seconds)} ${top}V${bottom + 4}` }),
      vector("text", { x: x(seconds), y: bottom + 16, "text-anchor": "middle" }, duration(seconds)),
    ]),
    vector("path", { class: "area", d: `${curve}V${bottom}Z` }),
    vector("path", { class: "curve", d: curve }),
    marker,
  );
  picture.addEventListener("pointermove", (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(picture.getScreenCTM().inverse());
    read(timeline.findLast((point) => x(point.seconds) <= at.x) ?? timeline[0]);
  });
  picture.addEventListener("pointerleave", () => read(last));
  read(last);
  return html("div", { class: "card" }, html("div", { class: "heading" }, html("h2", {}, title), reading), picture);
}

