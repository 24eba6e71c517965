import { type Key, pathToRegexp } from "path-to-regexp";

export function paramsOf(pattern: string, path: string): Record<string, string> | null {
  const keys: Key[] = [];
  const regexp = pathToRegexp(pattern, keys);
  const found = regexp.exec(path);
  return found && Object.fromEntries(keys.map((key, n) => [key.name, found[n + 1]]));
}
