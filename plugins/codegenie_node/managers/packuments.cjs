// Fetches packuments with npm's own client and settings, and keeps what we read.
// Arguments: npm's folder, and `go-on` to write n.error for a package that fails, and not stop.
// Reads names.json, and writes the nth packument to n.json. For an item that is an archive's
// address and hash, it writes the releases that the archive brings along.
// Without `go-on`, it does so for each byte in the pipe `asked`, and then puts one into `answered`.
const fs = require("node:fs");
const path = require("node:path");

const FIELDS = `dependencies optionalDependencies peerDependencies peerDependenciesMeta engines
  bundleDependencies bundledDependencies bin os cpu libc deprecated`.split(/\s+/);
const STAGES = ["preinstall", "install", "postinstall"];
const [folder, goOn] = process.argv.splice(2);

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
    repository: (text(manifest.repository) ?? text(manifest.repository?.url))?.toLowerCase()
      .replace(/(\.git)?\/*(#.*)?$/, "").replace(/\/tree\/.*/, "").split(/[/:]/).slice(-2).join("/"),
    typescript: text(manifest.typeScriptVersion) ??
      ((manifest.types || manifest.typings) && text(manifest.devDependencies?.typescript) || null),
    typed: Boolean(manifest.types || manifest.typings) || /"types"/.test(JSON.stringify(exports ?? null)),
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

const BUNDLED = /^[^/]+(\/node_modules\/(@[^/]+\/)?[^/.@][^/]*)+\/package\.json$/;
const SHRINKWRAP = /^[^/]+\/npm-shrinkwrap\.json$/;
const MAX_FILE = 20e6;

function* locked(table) {
  for (const [key, entry] of Object.entries(isTable(table) ? table : {})) {
    if (!key || !isTable(entry) || entry.dev) continue;
    yield [entry.name ?? key.split("node_modules/").pop(), entry.version];
    yield* locked(entry.dependencies);
  }
}

// The archive is only read as it arrives. Nothing is unpacked.
function contents(stream, tar) {
  const found = [];
  const parser = new (tar.Parser ?? tar.Parse)();
  parser.on("entry", (entry) => {
    const bundled = BUNDLED.test(entry.path);
    if (entry.size > MAX_FILE || !(bundled || SHRINKWRAP.test(entry.path))) return entry.resume();
    const chunks = [];
    entry.on("data", (chunk) => chunks.push(chunk)).on("end", () => {
      try {
        const data = JSON.parse(Buffer.concat(chunks).toString().trim());
        found.push(...(bundled ? [[data.name, data.version]] : locked(data.packages ?? data.dependencies)));
      } catch {} // no manager can read it either
    });
  });
  return new Promise((resolve, reject) => {
    stream.on("error", reject).on("end", () => resolve(found.map((pair) => pair.map(text))));
    parser.on("error", reject);
    stream.on("data", (chunk) => parser.write(chunk));
  }).then((pairs) => pairs.filter((pair) => pair.every(Boolean)));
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
  const work = async (queue) => {
    for (let next; (next = queue.pop()); ) {
      const [number, name] = next;
      if (isTable(name)) {
        const tar = require(require.resolve("tar", { paths: [folder] }));
        const own = { ...forScope(options, name.name), resolved: name.tarball, integrity: name.integrity };
        const spec = `${name.name}@${name.version}`;
        const found = await pacote.tarball.stream(spec, (stream) => contents(stream, tar), own).catch((error) => {
          if (error.code === "E404" || error.code === "E403") return null; // withdrawn, or blocked
          throw new Error(`${spec}: ${error.message}`);
        });
        fs.writeFileSync(`${number}.json`, JSON.stringify(found));
        continue;
      }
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
  const answer = () => {
    const queue = [...JSON.parse(fs.readFileSync("names.json", "utf8")).entries()];
    return Promise.all(Array.from({ length: 12 }, () => work(queue)));
  };
  if (goOn) return answer();
  const asked = await fs.promises.open("asked");
  while ((await asked.read(Buffer.alloc(1), 0, 1)).bytesRead) {
    await answer();
    fs.appendFileSync("answered", ".");
  }
}

main().then(
  () => process.exit(0),
  (error) => {
    fs.writeSync(2, `${error.message}\n`);
    process.exit(1);
  },
);
