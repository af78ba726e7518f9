/** Ticks for a time axis, whose values are seconds since 1970, in UTC. */

const MONTH_NAMES = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const [HOUR, DAY] = [3600, 86400];
const MONTH = 30.44 * DAY;
const TIME_STEPS = [
  ...[1, 5, 15, 30, 60, 300, 900, 1800],
  ...[1, 3, 6, 12, 24, 48, 168, 336].map((hours) => hours * HOUR),
  ...[1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 6000].map((months) => months * MONTH),
];

/** @param {number} seconds */
function monthsAt(seconds) {
  const date = new Date(seconds * 1000);
  return date.getUTCFullYear() * 12 + date.getUTCMonth();
}

/** About `count` round moments. @param {number[]} domain @param {number} count */
export function timeTicks([least, most], count) {
  const step = TIME_STEPS.find((size) => size * 1.3 >= (most - least) / count) ?? TIME_STEPS[TIME_STEPS.length - 1];
  const byMonth = step >= MONTH;
  const stride = byMonth ? Math.round(step / MONTH) : step;
  const [first, last] = [least, most].map((end) => Math.floor((byMonth ? monthsAt(end) : end) / stride));
  return Array.from({ length: last - first + 1 }, (_, i) => (first + i) * stride)
    .map((tick) => (byMonth ? new Date(0).setUTCFullYear(0, tick) / 1000 : tick))
    .filter((tick) => tick >= least);
}

/** As coarse as the ticks allow. A time of day stands alone where the tick before it is on that day. @param {number[]} ticks */
export function timeTexts(ticks) {
  const dates = ticks.map((tick) => new Date(tick * 1000));
  const [inDays, inMinutes] = [DAY, 60].map((unit) => ticks.every((tick) => tick % unit === 0));
  const inMonths = inDays && dates.every((date) => date.getUTCDate() === 1);
  const inYears = inMonths && dates.every((date) => date.getUTCMonth() === 0);
  const days = dates.map((date) =>
    [date.getUTCDate(), MONTH_NAMES[date.getUTCMonth()], date.getUTCFullYear()]
      .slice(Number(inMonths) + Number(inYears))
      .join(" "),
  );
  if (inDays) return days;
  const clocks = dates.map((date) => date.toISOString().slice(11, inMinutes ? 16 : 19));
  return clocks.map((clock, i) => (days[i] === days[i - 1] ? clock : `${days[i]} ${clock}`));
}
