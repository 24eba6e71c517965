// Fetches packuments with npm's own client and settings, and keeps what planning reads.
// Arguments: npm's folder. Reads names.json, and writes the nth packument to n.json.
const fs = require("node:fs");
const path = require("node:path");

const FIELDS = `dependencies optionalDependencies peerDependencies peerDependenciesMeta engines
  bundleDependencies bundledDependencies bin os cpu libc deprecated`.split(/\s+/);
const folder = process.argv.splice(2)[0];
const names = JSON.parse(fs.readFileSync("names.json", "utf8"));

const isTable = (value) => value && typeof value === "object" && !Array.isArray(value);
const text = (value) => (typeof value === "string" ? value : null);
const texts = (table) =>
  Object.fromEntries(Object.entries(isTable(table) ? table : {}).filter(([, v]) => text(v) !== null));

function release(name, version, manifest, published) {
  const { dist, scripts, exports } = manifest;
  const sha1 = text(dist?.shasum);
  const fields = Object.fromEntries(FIELDS.map((key) => [key, manifest[key]]));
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
    manifest: {
      ...fields,
      license: manifest.license,
      funding: manifest.funding,
      hasShrinkwrap: manifest._hasShrinkwrap,
      hasInstallScript: Boolean(
        manifest.hasInstallScript || scripts?.install || scripts?.preinstall || scripts?.postinstall,
      ),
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
        throw new Error(`${name}: ${error.message}`);
      });
      const releases = Object.entries(packument.versions ?? {})
        .filter(([, manifest]) => isTable(manifest))
        .map(([version, manifest]) => release(name, version, manifest, packument.time?.[version]));
      fs.writeFileSync(`${number}.json`, JSON.stringify(releases));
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
