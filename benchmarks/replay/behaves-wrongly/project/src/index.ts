import isPlainObject from "is-plain-object";

type Options = Record<string, unknown>;

function isOptions(value: unknown): value is Options {
  return isPlainObject(value);
}

export function merge(defaults: Options, chosen: Options): Options {
  const merged = { ...defaults };
  for (const [name, value] of Object.entries(chosen)) {
    const old = merged[name];
    merged[name] = isOptions(old) && isOptions(value) ? merge(old, value) : value;
  }
  return merged;
}
