import { parse } from "cookie";

export function preferencesOf(header: string): Record<string, string> {
  return parse(header);
}
