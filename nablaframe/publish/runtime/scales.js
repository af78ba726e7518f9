/** Scales, and ticks whose labels say exactly where they stand. */

import { timeTexts, timeTicks } from "./dates.js";
import { textWidth } from "./dom.js";
import { format } from "./format.js";

/** @param {number} digits @param {number} power */
function decimalNumber(digits, power) {
  return Number(`${digits}e${power}`);
}

/** About `count` round numbers. With `outer` they enclose the domain. @param {number[]} domain @param {number} count */
function roundTicks([least, most], count, whole = false, outer = false) {
  const rough = Math.max((most - least) / count, whole ? 1 : 0, Math.abs(most) * 1e-14);
  const power = Math.floor(Math.log10(rough));
  const digit = [1, 2, 5].find((candidate) => rough <= decimalNumber(candidate, power) * 1.45) ?? 10;
  const step = decimalNumber(digit, power);
  const first = outer ? Math.floor(least / step + 1e-6) : Math.ceil(least / step - 1e-6);
  const last = outer ? Math.ceil(most / step - 1e-6) : Math.floor(most / step + 1e-6);
  return Array.from({ length: last - first + 1 }, (_, i) => decimalNumber((first + i) * digit, power));
}

/** @param {number[]} domain @param {number} count */
function logTicks([least, most], count) {
  const [first, last] = [Math.floor(Math.log10(least)), Math.ceil(Math.log10(most))];
  const powers = Array.from({ length: last - first + 1 }, (_, i) => first + i);
  const stride = Math.max(1, Math.round(Math.log10(most / least) / (count + 1) + 0.3));
  const [fine, medium, coarse] = [[1, 2, 5], [1, 3], [1]].map((digits) =>
    powers
      .filter((power) => power % stride === 0)
      .flatMap((power) => digits.map((digit) => decimalNumber(digit, power)))
      .filter((tick) => tick >= least && tick <= most),
  );
  if (fine.length < 3 && stride === 1) return roundTicks([least, most], count);
  return coarse.length > 2 || stride > 1 ? coarse : fine.length <= count + 2 ? fine : medium;
}

/** @param {number} value @returns {number[]} How many significant digits it has, and the power of the first. */
function digitsOf(value) {
  const [mantissa, power] = Math.abs(value).toExponential().split("e");
  return [mantissa.replace(".", "").length, Number(power)];
}

/** @param {number[]} ticks @param {AxisOptions} axis */
function tickTexts(ticks, axis) {
  if (axis.scale === "time") return timeTexts(ticks);
  const unit = /[%p]$/.exec(axis.format ?? "")?.[0];
  const sign = axis.format?.startsWith("+") ? "+" : "";
  const sizes = ticks.filter(Boolean).map(Math.abs);
  const [least, most] = [Math.min(...sizes), Math.max(...sizes)];
  /** @param {number} tick */
  const placesOf = (tick) => (tick ? digitsOf(tick)[0] - 1 - digitsOf(tick)[1] - (unit ? 2 : 0) : -99);
  const shared = Math.max(...ticks.map(placesOf));
  return ticks.map((tick) => {
    const places = Math.max(0, axis.scale === "log" || !tick ? placesOf(tick) : shared);
    if (unit) return format(tick, `${sign},.${Math.min(places, 99)}${unit}`);
    if (tick && (most >= 1e10 || least < 1e-4)) return format(tick, `${sign}.${digitsOf(tick)[0] - 1}e`);
    if (Math.abs(tick) >= 1e6 && shared <= -5) return `${format(tick / 1e6, `${sign},.${+(shared > -6)}f`)}M`;
    if (tick && most >= 1e4 && shared <= -3) return `${format(tick / 1e3, `${sign},.0f`)}k`;
    return format(tick, `${sign},.${places}f`);
  });
}

/** The domain that a number axis really spans. @param {AxisOptions} axis @param {number} count */
function spannedDomain({ domain = [0, 1], scale, nice, whole }, count) {
  const isLog = scale === "log";
  let [least, most] = domain[0] <= domain[1] ? domain : [Number(isLog), isLog ? 10 : 1];
  if (most - least <= Math.abs(most) * 1e-13) {
    const margin = scale === "time" ? 86400 : whole ? 1 : Math.abs(most) / 10 || 1;
    [least, most] = isLog ? [least / 2, most * 2] : [least - margin, most + margin];
  }
  if (scale === "time") return [Math.floor(least), Math.ceil(most)];
  if (!nice) return [least, most];
  if (isLog) return [least / (most / least) ** 0.04, most * (most / least) ** 0.04];
  const outer = roundTicks([least, most], Math.max(count, 5), whole, true);
  return [outer[0], outer[outer.length - 1]];
}

/** @param {AxisOptions} axis @param {number} start @param {number} end @returns {Scale} */
function numberScale(axis, start, end) {
  const isUpright = end < start;
  const [before, after] = (axis.inset ?? [0, 0]).map((pixels) => (isUpright ? -pixels : pixels));
  const [from, length] = [start + before, end - after - start - before];
  const wanted = Math.max(2, Math.round(Math.abs(length) / (isUpright ? 48 : 76)));
  const domain = spannedDomain(axis, wanted);
  const warp = axis.scale === "log" ? Math.log : Number;
  const [origin, span] = [warp(domain[0]), warp(domain[1]) - warp(domain[0])];
  const times = axis.scale === "time" ? axis.times : undefined;
  /** @param {Position} value */
  const at = (value) =>
    from + ((warp(times && typeof value === "string" ? times[value] : Number(value)) - origin) / span) * length;

  /** @param {number[]} values */
  const labelled = (values) => tickTexts(values, axis).map((text, i) => ({ at: at(values[i]), text }));
  /** @param {Scale["ticks"]} ticks */
  const haveRoom = (ticks) =>
    ticks.slice(1).every((tick, i) => {
      const needed = isUpright ? 16 : (textWidth(tick.text) + textWidth(ticks[i].text)) / 2 + 6;
      return Math.abs(tick.at - ticks[i].at) >= needed;
    });
  const counts = [wanted, wanted + 1, wanted * 0.7, wanted * 0.5, wanted + 3, 1];
  const rule = axis.scale === "log" ? logTicks : axis.scale === "time" ? timeTicks : roundTicks;
  const choices = counts.map((count) => rule(domain, count, axis.whole));
  const usable = [axis.ticks ?? [], ...choices, domain].filter((values) => values.length > 1).map(labelled);
  const roomy = usable.filter(haveRoom);
  return { at, band: 0, times, domain, ticks: roomy.find((ticks) => ticks.length > 2) ?? roomy[0] ?? usable[0] };
}

/** @param {AxisOptions} axis @param {number} start @param {number} end @returns {Scale} */
function categoryScale({ categories = [], labels = categories }, start, end) {
  const first = Math.min(start, end);
  const band = Math.abs(end - start) / categories.length;
  const centres = new Map(categories.map((key, i) => [key, first + (i + 0.5) * band]));
  return {
    at: (value) => centres.get(String(value)) ?? Number.NaN,
    band,
    domain: [0, categories.length],
    ticks: labels.map((text, i) => ({ at: first + (i + 0.5) * band, text })),
  };
}

/**
 * A scale from `start` to `end`, in pixels. Categories always run left to right, or top to bottom.
 * @param {AxisOptions} axis @param {number} start @param {number} end
 */
export function scale(axis, start, end) {
  return (axis.scale === "category" ? categoryScale : numberScale)(axis, start, end);
}
