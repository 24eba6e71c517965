import nanoid from "nanoid";

export function inviteLink(code: string): string {
  return `/join/${encodeURIComponent(code)}`;
}

export function inviteCode(): string {
  return nanoid(8).toUpperCase();
}
