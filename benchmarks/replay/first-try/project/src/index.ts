import LRUCache from "lru-cache";

const users = new LRUCache<string, string>({ max: 2 });

export function signIn(session: string, user: string): void {
  users.set(session, user);
}

export function userOf(session: string): string | undefined {
  return users.get(session);
}

export function signOut(session: string): void {
  users.del(session);
}

export function signOutAll(): void {
  users.reset();
}
