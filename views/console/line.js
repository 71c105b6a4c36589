// Lines over time, drawn by uPlot. It follows its box's width and the colour scheme until it is disposed of.
/* global uPlot */

const HEIGHT = 220;
const DAY = 86400;
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 4 });
const darkness = matchMedia("(prefers-color-scheme: dark)");

// `times` are {seconds, text}, and each of `series` has a label, and sizes and texts to match the times.
export function drawLines(box, times, series, zone) {
  const colour = (name) => () => getComputedStyle(box).getPropertyValue(name).trim();
  const axis = { stroke: colour("--faint"), font: "12px system-ui, sans-serif", ticks: { show: false }, gap: 9 };
  const isDaily = times.every(({ seconds }, i) => i === 0 || seconds - times[i - 1].seconds > 0.9 * DAY);
  const dayText = new Intl.DateTimeFormat("en-US", { timeZone: zone, month: "short", day: "numeric" });
  const isBrief = times.at(-1).seconds - times[0].seconds < 120 * DAY;
  const days = { incrs: [1, 2, 7, 14, 28].map((count) => count * DAY), values: (_, ticks) => ticks.map((tick) => dayText.format(tick * 1000)) };
  const line = ({ label, texts }, i) => ({
    label,
    width: 2,
    stroke: colour(`--series-${i}`),
    fill: series.length === 1 ? colour("--area") : undefined,
    value: (_plot, _size, _series, at) => texts[at] ?? "",
  });
  const options = {
    width: box.clientWidth,
    height: HEIGHT,
    padding: [12, 24, 0, 0],
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), zone),
    cursor: { y: false },
    scales: { y: { range: (_, least, greatest) => uPlot.rangeNum(Math.min(least, 0), Math.max(greatest, 0), 0.1, true) } },
    axes: [
      { ...axis, grid: { show: false }, space: 70, size: isDaily && isBrief ? 28 : 44, ...(isDaily && isBrief && days) },
      { ...axis, grid: { stroke: colour("--line"), width: 1 }, values: (_, ticks) => ticks.map(compact.format) },
    ],
    series: [{ label: " ", value: (_plot, _seconds, _series, at) => times[at]?.text ?? "" }, ...series.map(line)],
  };
  const data = [times.map(({ seconds }) => seconds), ...series.map(({ sizes }) => sizes)];
  const plot = new uPlot(options, data, box);
  const resizing = new ResizeObserver(() => box.clientWidth && plot.setSize({ width: box.clientWidth, height: HEIGHT }));
  const redraw = () => plot.redraw(false, true);
  resizing.observe(box);
  darkness.addEventListener("change", redraw);
  return () => {
    resizing.disconnect();
    darkness.removeEventListener("change", redraw);
    plot.destroy();
  };
}
