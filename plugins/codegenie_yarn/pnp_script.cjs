// Runs a command as Yarn runs a package's install script: with the map, and its dependencies' bins.
// Arguments: Yarn's loader, the package's folder, and the command.
const fs = require("fs");
const path = require("path");

const [file, folder, program, ...args] = process.argv.slice(1);
const loader = path.resolve(file);
const api = require(loader);
api.setup();

const quote = (word) => `'${word.replaceAll("'", `'"'"'`)}'`;
const bins = fs.mkdtempSync(`${require("os").tmpdir()}/bin-`);
// A package with peers has a folder for each set of them, and only a made-up path leads there.
const real = (place) => path.resolve(api.resolveVirtual(place) ?? place);
const [own] = (api.getAllLocators?.() ?? [api.findPackageLocator(`${path.resolve(folder)}/`)])
  .map((locator) => api.getPackageInformation(locator))
  .filter(({ packageLocation }) => real(packageLocation) === path.resolve(folder))
  .sort((a, b) => b.packageDependencies.size - a.packageDependencies.size);
for (const [name, reference] of own?.packageDependencies ?? []) {
  const place = reference && api.getPackageInformation(api.getLocator(name, reference)).packageLocation;
  // One for another platform is in the map, and not on disk.
  if (!place || !fs.existsSync(`${place}/package.json`)) continue;
  const { bin = {}, name: published = name } = JSON.parse(fs.readFileSync(`${place}/package.json`, "utf8"));
  for (const [command, target] of Object.entries(typeof bin === "string" ? { [published]: bin } : bin)) {
    const script = `#!/bin/sh\nexec node ${quote(path.resolve(place, target))} "$@"\n`;
    fs.writeFileSync(path.join(bins, path.basename(command)), script, { mode: 0o755 });
  }
}

const options = [`--require ${JSON.stringify(loader)}`, process.env.NODE_OPTIONS ?? ""];
if (fs.existsSync(".pnp.loader.mjs")) {
  const flag = process.allowedNodeEnvironmentFlags.has("--experimental-loader") ? "--experimental-loader" : "--import";
  options.push(`${flag} ${require("url").pathToFileURL(".pnp.loader.mjs")}`);
}
const env = { ...process.env, NODE_OPTIONS: options.join(" "), PATH: `${bins}:${process.env.PATH}` };
process.exitCode = require("child_process").spawnSync(program, args, { env, stdio: "inherit" }).status ?? 1;
