/** The one rounding rule, as in formats.py: a number's shortest decimal text, rounded half away from zero. */

/** @typedef {{ digits: bigint, power: number }} Decimal The number `digits` × 10 ** `power`. */

/** @param {number | bigint} number @returns {Decimal} Its size, without its sign. */
function decimalOf(number) {
  const [mantissa, exponent = "0"] = String(number).replace(/^-/, "").split("e");
  const [whole, fraction = ""] = mantissa.split(".");
  return { digits: BigInt(whole + fraction), power: Number(exponent) - fraction.length };
}

/** @param {Decimal} size @param {number} places @returns {Decimal} */
function toPlaces({ digits, power }, places) {
  const shift = power + places;
  const unit = 10n ** BigInt(Math.abs(shift));
  return { digits: shift >= 0 ? digits * unit : (digits + unit / 2n) / unit, power: -places };
}

/** The power of ten of the first digit. @param {Decimal} size */
function magnitude({ digits, power }) {
  return digits ? String(digits).length - 1 + power : 0;
}

/** @param {Decimal} size @param {number} count @returns {Decimal} */
function toSignificant(size, count) {
  if (!size.digits) return { digits: 0n, power: 0 };
  const rounded = toPlaces(size, count - 1 - magnitude(size));
  return toPlaces(rounded, count - 1 - magnitude(rounded)); // 9.996 carries into a new first digit
}

/** @param {Decimal} size */
function positional({ digits, power }) {
  if (power >= 0) return String(digits * 10n ** BigInt(power));
  const text = String(digits).padStart(1 - power, "0");
  return `${text.slice(0, power)}.${text.slice(power)}`;
}

/** @param {Decimal} size @param {number} places */
function scientific(size, places) {
  const rounded = toSignificant(size, places + 1);
  const power = magnitude(rounded);
  const mantissa = toPlaces({ digits: rounded.digits, power: rounded.power - power }, places);
  return [positional(mantissa), `e${power}`.replace("-", "−")];
}

/** @param {string} text */
function trimZeros(text) {
  return text.includes(".") ? text.replace(/\.?0*$/, "") : text;
}

/** @param {number | bigint} number @param {string | undefined} kind @param {number} places */
function digitsAndUnit(number, kind, places) {
  const size = decimalOf(number);
  if (kind === "f") return [positional(toPlaces(size, places)), ""];
  if (kind === "g") return [positional(toSignificant(size, Math.max(places, 1))), ""];
  if (kind === "e") return scientific(size, places);
  if (kind) return [positional(toPlaces({ ...size, power: size.power + 2 }, places)), kind === "%" ? "%" : ""];
  const plain = Math.abs(Number(number));
  if (typeof number === "bigint" || !plain || (plain >= 100 && plain < 2 ** 53)) {
    return [positional(toPlaces(size, 0)), ""];
  }
  if (plain >= 1e-6 && plain < 100) return [trimZeros(positional(toSignificant(size, 3))), ""];
  const [mantissa, unit] = scientific(size, 2);
  return [trimZeros(mantissa), unit];
}

/** @param {number | bigint} number @param {number} places */
export function roundTo(number, places) {
  return (number < 0 ? -1 : 1) * Number(positional(toPlaces(decimalOf(number), places)));
}

/** @param {Json} value @returns {value is number | bigint} */
export function isNumber(value) {
  return typeof value === "number" || typeof value === "bigint";
}

/**
 * @param {Json} value
 * @param {string} spec `[+][,][.N KIND]`, where KIND is f, g, e, % or p (points).
 * @returns {string}
 */
export function format(value, spec = "") {
  if (value == null) return "–";
  if (Array.isArray(value)) {
    const words = value.map((item) => format(item, spec));
    return words.length > 1 ? `${words.slice(0, -1).join(", ")} and ${words.at(-1)}` : (words[0] ?? "none");
  }
  if (!isNumber(value)) return String(value);
  if (typeof value === "number" && !Number.isFinite(value)) {
    return String(value).replace("Infinity", "∞").replace("-", "−");
  }
  const parts = /^(\+?)(,?)(?:\.(\d\d?)([f%pge]))?$/.exec(spec);
  if (!parts) throw new Error(`“${spec}” is not a format.`);
  const [digits, unit] = digitsAndUnit(value, parts[4], Number(parts[3] ?? 0));
  const sign = !/[1-9]/.test(digits) ? "" : value < 0 ? "−" : parts[1];
  const grouped = parts[2] ? digits.replace(/^\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ",")) : digits;
  return sign + grouped + unit;
}

/** The text by which a value names a category, a series or an option. @param {Json} value */
export function keyOf(value) {
  return value == null ? "none" : String(value);
}

/** A value with every digit, as JSON would have it. @param {Json} value @param {number} room @returns {string} */
export function fullText(value, room = 400) {
  if (value === null || typeof value !== "object") {
    return typeof value === "string" ? JSON.stringify(value) : String(value);
  }
  const isList = Array.isArray(value);
  let text = "";
  for (const key in value) {
    if (text) text += ", ";
    if (text.length >= room) {
      text += "…";
      break;
    }
    text += (isList ? "" : `${JSON.stringify(key)}: `) + fullText(value[key], room - text.length);
  }
  return isList ? `[${text}]` : `{${text}}`;
}
