
// For each memory, a strip of the buffers that the kernel declares, and one for each pipe that writes or reads it.
function memoryMap(kernel, details, chooseLine) {
  const rows = [];
  for (const [memory, { peak, capacity }] of Object.entries(kernel.memories)) {
    const strips = new Map();
    const add = (label, colourName, [where, begin, end], owner, verb) => {
      if (where !== memory) return;
      if (!strips.has(label)) strips.set(label, []);
      strips.get(label).push({ colourName, begin, end, owner, verb });
    };
    for (const buffer of details.buffers) add("buffers", "S", buffer.extent, buffer, "declared");
    for (const [list, verb] of [["written", "writes"], ["read", "reads"]]) {
      for (const line of details.lines) for (const extent of line[list]) add(`${line.pipe} ${verb}`, line.pipe, extent, line, list);
    }
    const x = (offset) => 84 + (offset / capacity) * 514;
    const height = strips.size * 17;
    rows.push(html("div", { class: "faint" }, `${memory}: ${bytesText(peak)} of ${bytesText(capacity)}`),
      svg("svg", { viewBox: `0 0 600 ${height + 18}`, role: "img", "aria-label": `The map of ${memory}`, class: "map" },
        [...strips].map(([label, pieces], i) => [
          svg("text", { x: 78, y: i * 17 + 11, "text-anchor": "end" }, label),
          svg("rect", { x: x(0), y: i * 17, width: 514, height: 14, fill: "var(--page)" }),
          pieces.map(({ colourName, begin, end, owner, verb }) => svg("rect", {
            x: x(begin), y: i * 17, width: Math.max(x(end) - x(begin), 1.5), height: 14, fill: `var(--${colourName})`,
            stroke: "var(--card)", "stroke-width": 0.7, cursor: "pointer", click: () => chooseLine(owner),
            ...tipped(`${bytesText(end - begin)} at 0x${begin.toString(16)}, ${verb} at ${owner.place}\n${owner.text}`) }))]),
        (memory === "UB" && capacity % 65536 === 0 ? Array.from({ length: capacity / 65536 }, (_, i) => i * 65536) : [0]).map(
          (offset) => svg("text", { x: x(offset), y: height + 9 }, `0x${offset.toString(16)}`))));
  }
  return card("Memory on chip", "What any core declares, writes and reads.", html("div", { class: "lanes" }, rows));
}
