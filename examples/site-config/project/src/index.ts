import { parseDocument } from "yaml";

export interface Site {
  title: string;
  port: number;
}

export function readSite(text: string): Site {
  const document = parseDocument(text);
  if (document.errors.length > 0) {
    throw new Error(`bad settings: ${document.errors[0].message}`);
  }
  return { title: "Untitled", port: 8080, ...document.toJSON() };
}
