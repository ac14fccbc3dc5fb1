// The report's sections. Any key of the report may be missing.

const { report, graph: facts, answers } = JSON.parse(byId("data").textContent);
const findings = report.findings ?? [];
let graph = null;

function showHead() {
  const target = printable(report.target || "Report");
  document.title = `${target} · greystate`;
  byId("target").textContent = target;
  byId("badge").textContent = report.verdict ?? "incomplete";
  byId("badge").classList.add(["exhaustive", "tested"].includes(report.verdict) ? "good" : "warn");
  byId("settings").textContent = [
    report.algorithm && `learner ${report.algorithm}`,
    report.schedule && `schedule ${report.schedule}`,
    report.fuzzer?.name && `fuzzer ${report.fuzzer.name}`,
    report.reset?.mode && `reset by ${report.reset.mode}`,
    report.jobs > 1 && counted(report.jobs, "job"),
    Number.isSafeInteger(report.seed) && `seed ${report.seed}`,
  ].filter(Boolean).join(" · ");
  const lines = (text) => html("pre", {}, String(text).split("\n").map(printable).join("\n"));
  if (report.error) byId("notes").append(html("div", { class: "note failure" }, lines(report.error)));
  for (const { text } of report.assumptions ?? []) byId("notes").append(html("p", { class: "note" }, printable(`Assumed: ${text}`)));
  for (const note of report.notes ?? []) byId("notes").append(html("p", { class: "note" }, printable(note)));
}

function showFigures() {
  const violated = (report.properties ?? []).filter((property) => property.holds === false).length;
  const figures = [
    ["States", count(report.states)],
    ["Inputs", count(report.inputs)],
    ["Findings", count(findings.length), findings.length > 0 && "bad"],
    report.properties && ["Properties violated", `${violated} of ${report.properties.length}`, violated > 0 && "bad"],
    report.paths > 0 && ["Code paths", count(report.paths)],
    ["Time", duration(report.seconds)],
    ["Steps", rough(report.steps)],
    ["Resets", rough(report.resets)],
    report.fuzzer?.runs > 0 && ["Fuzzer runs", rough(report.fuzzer.runs)],
    report.pruned_depth > 0 && ["Depth with early stopping", count(report.pruned_depth)],
  ];
  for (const [name, value, style] of figures.filter(Boolean))
    byId("figures").append(html("div", {}, html("dt", {}, name), html("dd", { class: style || "" }, value)));
}

// The graph

function showState(box, index) {
  graph.lightBox(index);
  const close = html("button", {}, "Close");
  close.onclick = () => {
    byId("state").hidden = true;
    graph.light([], []);
  };
  const rows = box.transitions.map(([input, output, to]) => [symbol(input), symbol(output), to === box.state ? "stays" : `s${to}`]);
  byId("state").replaceChildren(
    html("div", { class: "heading" }, html("h2", {}, `State s${box.state}`), close),
    table(["Input", "Output", "#Next"], rows),
  );
  if (rows.length < report.inputs) byId("state").append(remark("The other inputs are in model.dot."));
  byId("state").hidden = false;
  byId("state").parentNode.scrollTop = 0;
}

function pickFinding(label) {
  const entry = byId(`finding-${findings.findIndex((finding) => finding.label === label)}`);
  if (!entry?.open) entry?.firstChild.click();
  entry?.scrollIntoView({ block: "nearest" });
}

function showGraph() {
  if (facts.problem) {
    byId("zoom").hidden = true;
    byId("canvas").append(remark(facts.problem));
    return;
  }
  graph = new Graph(byId("canvas"), facts, (box, index) => ("finding" in box ? pickFinding(box.finding) : showState(box, index)));
  const part = findings.length > 0 ? "round the findings" : "nearest the start";
  byId("caption").textContent =
    (facts.whole ? "" : `Too large to draw whole: these are the ${count(facts.shown)} states ${part}, of ${count(report.states)}. ` +
      "Dashed states have more transitions, and dashed arrows skip steps. ") +
    (facts.folded ? "Rejections and sinks are folded away; click a state to see them. " : "") +
    "Drag to move, Ctrl and the wheel to zoom.";
}

// Findings and properties

// One entry is open at a time, with its route lit up. Its body is built when it is first opened.
function entry(id, title, aside, route, body) {
  const details = html("details", { id }, html("summary", {}, title, aside));
  details.firstChild.addEventListener("click", () => {
    for (const other of document.querySelectorAll("details[open]")) if (other !== details) other.open = false;
    if (details.childElementCount === 1) details.append(...body().filter(Boolean));
    byId("state").hidden = true;
    graph?.lightRoute(details.open ? null : route);
  });
  return details;
}

function stepTable(steps, heading) {
  const rows = runs(steps, (step) => JSON.stringify(step)).map(({ item, start, length }) => [
    length > 1 ? `${start + 1}–${start + length}` : start + 1,
    html("span", {}, symbol(item.input), length > 1 && html("span", { class: "quiet" }, ` × ${count(length)}`)),
    symbol(item.output ?? "", item.ends ? "bad" : "quiet"),
  ]);
  return table([`#${heading}`, "Input", "Output"], abridged(rows, 60, ["…", "", ""]));
}

function commandBox(command) {
  const copy = html("button", {}, "Copy");
  const text = html("pre", {}, command);
  copy.onclick = () =>
    navigator.clipboard.writeText(command).then(() => (copy.textContent = "Copied"), () => getSelection().selectAllChildren(text));
  return html("div", { class: "command" }, text, copy);
}

function findingBody(finding, route) {
  const inputs = finding.inputs ?? [];
  const outputs = finding.learned !== false && inputs.length === route?.outputs.length ? route.outputs : [];
  const steps = inputs.map((input, step) =>
    step === inputs.length - 1 ? { input, output: finding.label, ends: true } : { input, output: outputs[step] });
  return [
    finding.place && html("p", {}, "Place: ", symbol(finding.place)),
    finding.confirmed === false && html("p", { class: "warn" }, "It has not been confirmed from a fresh start."),
    finding.learned === false && remark("The model does not show this finding."),
    graph && !route?.arrows.length && remark("Its path is not in the picture."),
    stepTable(steps, "Step"),
    finding.command && commandBox(finding.command),
    finding.report && html("pre", {}, String(finding.report).split("\n").map(printable).join("\n")),
    finding.file && html("p", { class: "quiet" }, "Saved as ", symbol(finding.file)),
  ];
}

function showFindings() {
  findings.forEach((finding, index) => {
    const route = facts.findings?.[index];
    const when = `${counted(finding.inputs?.length, "input")} · at ${duration(finding.seconds)}`;
    byId("findings").append(
      entry(`finding-${index}`, symbol(finding.label, "bad"), html("span", { class: "quiet" }, when), route, () => findingBody(finding, route)),
    );
  });
  if (findings.length === 0) byId("findings").append(remark("No crash, hang or error was found."));
  const unreachable = report.unreachable_by_alphabet ?? report.unreachable;
  if (unreachable?.length > 0)
    byId("findings").append(
      entry("unreachable", html("span", {}, "Unreachable by the model's inputs"), html("span", { class: "quiet" }, count(unreachable.length)),
        null, () => [html("p", {}, symbol(unreachable.join(", "), "quiet"))]),
    );
}

function propertyBody(property) {
  return [
    property.description && html("p", {}, printable(property.description)),
    html("p", {}, symbol(property.formula)),
    property.never_given?.length > 0 && html("p", { class: "warn" }, "The model never gives ", symbol(property.never_given.join(", "))),
    property.prefix?.length > 0 && stepTable(property.prefix, "First"),
    property.loop && stepTable(property.loop, "For ever"),
    property.rounds && remark(`The target went round this loop ${count(property.rounds)} times.`),
  ];
}

function showProperties() {
  byId("properties-section").hidden = !report.properties;
  report.properties?.forEach((property, index) => {
    const style = property.holds ? "good" : property.confirmed ? "bad" : "warn";
    byId("properties").append(
      entry(`property-${index}`, symbol(property.id), html("span", { class: style }, answers[index]), facts.lassos?.[index],
        () => propertyBody(property)),
    );
  });
}

// The search

function showTimeline() {
  const { seconds = 0, states, paths, steps } = report;
  const samples = [...(report.timeline ?? []).filter((point) => point.seconds < seconds), { seconds, states, paths, steps }];
  // Each finding has its own time, which is more exact than the samples.
  const moments = findings.map((finding) => ({ seconds: Math.min(finding.seconds ?? seconds, seconds), found: true }));
  let now = { findings: 0 };
  const timeline = [...moments, ...samples]
    .sort((a, b) => a.seconds - b.seconds)
    .map((point) => (now = { ...now, ...point, findings: now.findings + (point.found ? 1 : 0) }));
  byId("timeline").append(
    chart(timeline, "states", "States", "accent"),
    paths > 0 ? chart(timeline, "paths", "Coverage (code paths)", "good") : chart(timeline, "steps", "Steps", "good"),
    chart(timeline, "findings", "Findings", "bad"),
  );
}

function showOracles() {
  const oracles = report.oracles ?? [];
  const total = oracles.reduce((sum, oracle) => sum + (oracle.cost ?? 0), 0);
  const rows = oracles.map(({ name, tests, cost, counterexamples }) =>
    [symbol(name), rough(tests), rough(cost), bar(cost / total), count(counterexamples), counterexamples > 0 ? rough(cost / counterexamples) : "–"]);
  byId("oracles").append(
    table(["Oracle", "#Tests", "#Cost", "Share", "#Counterexamples", "#Cost of each"], rows),
    remark("Cost is resets plus steps at the target."),
  );
}

function showEnergy() {
  const places = report.energy ?? [];
  // A run that ends at once has given out energy but spent no steps by it.
  const key = places.some((place) => place.spent > 0) ? "spent" : "energy";
  const most = places.reduce((highest, place) => Math.max(highest, place[key] ?? 0), 0);
  const rows = places.map((place, index) => {
    const state = facts.energy?.[index];
    const word = runs(place.inputs ?? [], (input) => input).map(({ item, length }) => (length > 1 ? `${item}×${length}` : item));
    if (most > 0) graph?.warm(state, place[key] / most);
    return [Number.isInteger(state) && `s${state}`, symbol(abridged(word, 6, "…").join(" ") || "(the start)"),
      bar(place[key] / most), rough(place.energy), rough(place.spent), rough(place.yield)];
  });
  byId("energy").append(
    rows.length > 0 ? table(["State", "Reached by", key === "spent" ? "By steps" : "By energy", "#Energy", "#Steps", "#Yield"], rows) : remark("No state has had any yet."),
  );
  if (graph && most > 0) byId("caption").append(" The bluer a state, the more energy it got.");
}

showHead();
showFigures();
showGraph();
showFindings();
showProperties();
showTimeline();
showOracles();
showEnergy();
const violation = report.properties?.findIndex((property) => property.holds === false);
(byId("finding-0") ?? byId(`property-${violation}`))?.firstChild.click();
