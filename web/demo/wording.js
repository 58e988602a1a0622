// How the page writes numbers and operators' names.

export const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;

/** An op id without its domain. */
export function shortName(operator) {
  return operator.split(".").at(-1);
}
