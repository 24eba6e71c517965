// Fetches packuments with npm's own client and settings, and keeps what we read.
// Arguments: npm's folder, and `go-on` to write n.error for a package that fails, and not stop.
// Reads names.json, and writes the nth packument to n.json.
const fs = require("node:fs");
const path = require("node:path");

const FIELDS = `dependencies optionalDependencies peerDependencies peerDependenciesMeta engines
  bundleDependencies bundledDependencies bin os cpu libc deprecated`.split(/\s+/);
const STAGES = ["preinstall", "install", "postinstall"];
const [folder, goOn] = process.argv.splice(2);
const names = JSON.parse(fs.readFileSync("names.json", "utf8"));

const isTable = (value) => value && typeof value === "object" && !Array.isArray(value);
// Half of a surrogate pair would make JSON that can't be read back.
const text = (value) => (typeof value === "string" ? Buffer.from(value).toString() : null);
const texts = (table) =>
  Object.fromEntries(Object.entries(isTable(table) ? table : {}).filter(([, v]) => text(v) !== null));

function release(name, version, manifest, published) {
  const { dist, scripts, exports } = manifest;
  const sha1 = text(dist?.shasum);
  const fields = Object.fromEntries(FIELDS.map((key) => [key, manifest[key]]));
  const hooks = Object.entries(texts(scripts)).filter(([stage, line]) => STAGES.includes(stage) && line);
  return {
    name,
    version,
    published: Date.parse(published) / 1000 || null,
    deprecated: Boolean(manifest.deprecated),
    dependencies: texts(manifest.dependencies),
    optional: texts(manifest.optionalDependencies),
    peers: texts(manifest.peerDependencies),
    node: text(manifest.engines?.node),
    esm_only: manifest.type === "module" && !/"require"|\.cjs"/.test(JSON.stringify([exports, manifest.main])),
    tarball: text(dist?.tarball),
    sha1,
    integrity: text(dist?.integrity) ?? (sha1 && `sha1-${Buffer.from(sha1, "hex").toString("base64")}`),
    install_scripts: isTable(scripts) ? Object.fromEntries(hooks) : null,
    attested: Boolean(dist?.attestations?.provenance),
    manifest: {
      ...fields,
      license: manifest.license,
      funding: manifest.funding,
      hasShrinkwrap: manifest._hasShrinkwrap,
      hasInstallScript: Boolean(manifest.hasInstallScript || hooks.length),
    },
  };
}

// pnpm can keep a credential for one scope of a registry, as `//host/:@scope:_authToken`.
function forScope(options, name) {
  const mark = `:${name.split("/")[0]}:`;
  const own = Object.entries(options).filter(([key]) => key.startsWith("//") && key.includes(mark));
  return { ...options, ...Object.fromEntries(own.map(([key, value]) => [key.replace(mark, ":"), value])) };
}

async function main() {
  const Npm = require(path.join(folder, "lib/npm.js"));
  const pacote = require(require.resolve("pacote", { paths: [folder] }));
  const npm = new Npm();
  await npm.load();
  const options = { ...npm.flatOptions, fullMetadata: true, preferOnline: true, packumentCache: null };
  const queue = [...names.entries()];
  const work = async () => {
    for (let next; (next = queue.pop()); ) {
      const [number, name] = next;
      const packument = await pacote.packument(`${name}@*`, forScope(options, name)).catch((error) => {
        if (error.code === "E404" || error.code === "EINVALIDPACKAGENAME") return {};
        if (!goOn) throw new Error(`${name}: ${error.message}`);
        fs.writeFileSync(`${number}.error`, String(error.code ?? "no code")); // a message may quote a URL
      });
      if (!packument) continue;
      const releases = Object.entries(packument.versions ?? {})
        .filter(([, manifest]) => isTable(manifest))
        .map(([version, manifest]) => release(name, version, manifest, packument.time?.[version]));
      fs.writeFileSync(`${number}.part`, JSON.stringify(releases));
      fs.renameSync(`${number}.part`, `${number}.json`); // the program may be ended at any time
    }
  };
  await Promise.all(Array.from({ length: 12 }, work));
}

main().then(
  () => process.exit(0),
  (error) => {
    fs.writeSync(2, `${error.message}\n`);
    process.exit(1);
  },
);
