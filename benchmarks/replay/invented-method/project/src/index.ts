import { parseDocument } from "yaml";

export function readSettings(text: string): object {
  const document = parseDocument(text, { prettyErrors: true });
  if (document.errors.length > 0) {
    const [error] = document.errors;
    throw new Error(`bad settings at line ${error.linePos?.start.line}`);
  }
  return { port: 8080, ...document.toJSON() };
}
