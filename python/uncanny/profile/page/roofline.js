
const rateText = (rate) => scaled(rate, [["Pop/s", 1e15], ["Top/s", 1e12], ["Gop/s", 1e9], ["Mop/s", 1e6], ["op/s", 1]]);

// Each unit has a point for the bytes that pass L2, and one for those that go beyond it.
function roofline({ units, levels }) {
  const points = units.flatMap((unit) =>
    levels.filter((level) => level.bytes).map((level) => ({ unit, level, intensity: unit.operations / level.bytes })));
  if (!points.length) return card("Roofline", "", html("p", { class: "faint" }, "It has no arithmetic on data from global memory."));

  const decades = (values, margin) => [
    Math.floor(Math.log10(Math.min(...values)) - margin), Math.ceil(Math.log10(Math.max(...values)) + margin)];
  const ridges = units.flatMap((unit) => levels.map((level) => unit.peak / level.rate));
  const [left, right] = decades([...points.map((point) => point.intensity), ...ridges], 0.3);
  const [bottom, top] = decades(units.flatMap((unit) => [unit.rate, unit.peak]), 0.3);
  const x = (value) => 70 + ((Math.log10(value) - left) / (right - left)) * 510;
  const y = (value) => 200 - ((Math.log10(value) - bottom) / (top - bottom)) * 190;
  const range = (first, last) => Array.from({ length: last - first + 1 }, (_, i) => 10 ** (first + i));
  const line = (x1, y1, x2, y2, stroke, more) => svg("line", { x1, y1, x2, y2, stroke, ...more });
  const colourOf = (unit) => `var(--${unit.name === "cube" ? "M" : "V"})`;
  const highest = Math.max(...units.map((unit) => unit.peak));

  const picture = svg("svg", { viewBox: "0 0 600 236", role: "img", "aria-label": "The roofline", id: "roofline" },
    range(left, right).map((value) => [line(x(value), 10, x(value), 200, "var(--rule)"),
      svg("text", { x: x(value), y: 214, "text-anchor": "middle" }, figure(value))]),
    range(bottom, top).map((value) => [line(70, y(value), 580, y(value), "var(--rule)"),
      svg("text", { x: 64, y: y(value) + 4, "text-anchor": "end" }, rateText(value))]),
    svg("text", { x: 325, y: 231, "text-anchor": "middle" }, "operations for each byte"),
    levels.map((level) => {
      const start = Math.max(10 ** left, 10 ** bottom / level.rate), label = Math.sqrt((start * highest) / level.rate);
      const [anchor, dx, dy] = level.name === "L2" ? ["end", -6, -4] : ["start", 8, 12];
      return [line(x(start), y(start * level.rate), x(highest / level.rate), y(highest), "var(--faint)",
                   { "stroke-width": 1.5, "stroke-dasharray": level.name === "L2" ? "4 3" : "none" }),
              svg("text", { x: x(label) + dx, y: y(label * level.rate) + dy, "text-anchor": anchor }, level.name)];
    }),
    units.map((unit) => [
      line(x(unit.peak / Math.max(...levels.map((level) => level.rate))), y(unit.peak), 580, y(unit.peak), colourOf(unit), { "stroke-width": 2 }),
      svg("text", { x: 578, y: y(unit.peak) - 5, "text-anchor": "end", fill: colourOf(unit) }, `${unit.name} peak in fp16, ${rateText(unit.peak)}`)]),
    points.map(({ unit, level, intensity }) => svg("circle", {
      cx: x(intensity), cy: y(unit.rate), r: level.name === "L2" ? 7 : 4, stroke: colourOf(unit), "stroke-width": 2,
      fill: level.name === "L2" ? "transparent" : colourOf(unit),
      ...tipped(`${unit.name} unit: ${rateText(unit.rate)}, at ${figure(intensity)} for each byte of ${level.name}`) })));
  return card("Roofline", "A dot counts the bytes of memory, and a ring those of L2.", picture);
}
