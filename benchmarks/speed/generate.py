"""A TypeScript service of about 500 packages, and an advisory archive of any size."""

import json
import subprocess
import zipfile
from itertools import cycle
from pathlib import Path

MANIFEST = {
    "name": "generated",
    "private": True,
    "main": "dist/index.js",
    "scripts": {"build": "tsc", "test": "node --test"},
    "dependencies": {"express": "^4.21.2", "ms": "^2.1.3", "ws": "8.16.0", "zod": "3.23.8"},
    "devDependencies": {
        "@types/express": "4.17.21",
        "@types/node": "20.14.10",
        "eslint": "8.57.1",
        "jest": "29.7.0",
        "nodemon": "3.1.7",
        "rimraf": "5.0.10",
        "supertest": "6.3.4",
        "typescript": "5.9.3",
    },
}
TSCONFIG = {
    "compilerOptions": {
        "target": "ES2022",
        "module": "Node16",
        "lib": ["ES2022"],
        "types": ["node"],
        "strict": True,
        "skipLibCheck": True,
        "outDir": "dist",
    },
    "include": ["src"],
}
MODULE = """\
import type { Request, Response } from "express";
import { z } from "zod";
import { total as parentTotal } from "./@PARENT@";

export const Order = z.object({
  id: z.string(),
  kind: z.enum(["retail@N@", "trade@N@"]),
  note: z.string().optional(),
  lines: z.array(z.object({ sku: z.string(), count: z.number().int(), cents@N@: z.number() })),
});
export type Order = z.infer<typeof Order>;

export class Ledger {
  private readonly orders = new Map<string, Order>();

  add(input: unknown): Order {
    const order = Order.parse(input);
    this.orders.set(order.id, order);
    return order;
  }

  find<K extends keyof Order>(key: K, value: Order[K]): Order[] {
    return [...this.orders.values()].filter((order) => order[key] === value);
  }

  bySku(): Record<string, number> {
    const sums: Record<string, number> = {};
    for (const line of [...this.orders.values()].flatMap((order) => order.lines)) {
      sums[line.sku] = (sums[line.sku] ?? 0) + line.count * line.cents@N@;
    }
    return sums;
  }
}

export function total(amounts: readonly number[]): number {
  return parentTotal(amounts) + 1;
}

export function handler(ledger: Ledger) {
  return async (request: Request<{ id: string }>, response: Response): Promise<void> => {
    const [order] = ledger.find("id", request.params.id);
    if (order === undefined) {
      response.status(404).json({ error: "no such order" });
      return;
    }
    response.json({ ...order, total: total(order.lines.map((line) => line.cents@N@)) });
  };
}
"""
TEST = """\
const assert = require("node:assert");
const { test } = require("node:test");
const { Ledger } = require("../dist/m@N@.js");

test("finds an order", () => {
  const ledger = new Ledger();
  ledger.add({ id: "a", kind: "trade@N@", lines: [] });
  assert.equal(ledger.find("id", "a").length, 1);
});
"""
FILES_PER_TEST = 25
GIT = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]


def generate_project(folder: Path, files: int) -> str:
    """Write the project, and return the path of a file that nothing imports."""
    texts = {
        "package.json": json.dumps(MANIFEST, indent=2),
        "tsconfig.json": json.dumps(TSCONFIG, indent=2),
        ".gitignore": "node_modules/\ndist/\n",
        "src/index.ts": "export const total = (all: readonly number[]) => all.length;\n",
    }
    for number in range(1, files):
        parent = f"m{number // 4}" if number >= 4 else "index"
        texts[f"src/m{number}.ts"] = MODULE.replace("@N@", str(number)).replace("@PARENT@", parent)
        if number % FILES_PER_TEST == 1:
            texts[f"test/m{number}.test.js"] = TEST.replace("@N@", str(number))
    for path, text in texts.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    for argv in (
        ["npm", "install", "--package-lock-only", "--no-audit"],
        # This leaves ws locked at a vulnerable release, with a safe one in its range.
        ["npm", "pkg", "set", "dependencies.ws=^8.16.0"],
        ["npm", "install", "--package-lock-only", "--no-audit"],
        [*GIT, "init", "--initial-branch=main"],
        [*GIT, "add", "--all"],
        [*GIT, "commit", "--message", "Generate"],
    ):
        subprocess.run(argv, cwd=folder, check=True, capture_output=True)
    return f"src/m{files - 1}.ts"


def pad_advisories(source: Path, target: Path, records: int) -> None:
    """`source`, filled up with reports of malicious packages, as most of OSV's npm export is.

    Each is one of its own such reports under a new name, since a reader's time follows their size.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(source.read_bytes())
    with zipfile.ZipFile(target, "a", zipfile.ZIP_DEFLATED) as archive:
        names = archive.namelist()
        models = [json.loads(archive.read(name)) for name in names if name.startswith("MAL-")]
        if not models:
            raise SystemExit(f"{source} has no MAL- record to make more from.")
        for number, record in zip(range(records - len(names)), cycle(models)):
            name = f"generated-package-{number}"
            package = {"ecosystem": "npm", "name": name, "purl": f"pkg:npm/{name}"}
            copy = record | {
                "id": f"MAL-0000-{number}",
                "affected": [entry | {"package": package} for entry in record["affected"]],
            }
            if "aliases" in record:
                copy["aliases"] = [f"{alias}-{number}" for alias in record["aliases"]]
            archive.writestr(f"{copy['id']}.json", json.dumps(copy))
