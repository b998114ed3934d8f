// Formatting of numbers, names and messages for display.

export const formatNumber = (value, digitCount = 0) =>
  value
    .toLocaleString("en", {
      minimumFractionDigits: digitCount,
      maximumFractionDigits: digitCount,
      signDisplay: "negative",
    })
    .replace("-", "−");

export function formatSigned(value, digitCount = 0) {
  const text = formatNumber(value, digitCount);
  return value > 0 && /[1-9]/.test(text) ? `+${text}` : text;
}

/** Format `value` in at most six characters, with the suffix k or M if needed. */
export function formatCompact(value) {
  const magnitude = Math.abs(value);
  if (magnitude >= 999_500) return `${formatNumber(value / 1e6, 1)}M`;
  if (magnitude >= 1e3) return `${formatNumber(value / 1e3, magnitude < 1e5 ? 1 : 0)}k`;
  return formatNumber(value, Number.isInteger(value) ? 0 : magnitude < 1 ? 2 : 1);
}

export const formatCount = (count, singular, plural = `${singular}s`) =>
  `${formatNumber(count)} ${count === 1 ? singular : plural}`;

export const capitalize = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const formatSentence = (text) => capitalize(text).replace(/[^.?!]$/, "$&.");

export const getDiscName = (disc) => ({ 8: "gray", 9: "cracked gray" })[disc] ?? String(disc);

export const getGameName = ({ name, view }) =>
  view.seed === null ? (name ?? "Opened game") : `Seed ${view.seed}`;

/** Return the number of decimals for values of about `magnitude`, whatever their unit. */
export const getDigitCount = (magnitude) => (magnitude >= 1000 ? 0 : magnitude > 2 ? 1 : 3);

export const END_MESSAGES = {
  blocked_rise: "The rise pushed a column over the top.",
  full_board: "The board is full.",
  cap: "The game reached its last move.",
};

export const MARK_SYMBOLS = {
  best: "★",
  played: "•",
  inaccuracy: "?!",
  mistake: "?",
  blunder: "??",
};
