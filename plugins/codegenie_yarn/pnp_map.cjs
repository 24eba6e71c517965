// Prints, for each package's folder, the folders of its dependencies. Argument: Yarn's loader.
"use strict";
const path = require("path");

const api = require(path.resolve(process.argv[2]));
const folder = ({ packageLocation: place }) => path.relative(".", api.resolveVirtual(place) ?? place);
const map = {};
const found = new Map();
function visit(locator) {
  const key = `${locator.name}@${locator.reference}`;
  if (!found.has(key)) found.set(key, api.getPackageInformation(locator));
  return found.get(key);
}

api.getDependencyTreeRoots().forEach(visit);
for (const information of found.values()) {
  const own = (map[folder(information)] ??= Object.create(null));
  for (const [name, reference] of information.packageDependencies) {
    if (reference !== null) own[name] = folder(visit(api.getLocator(name, reference)));
  }
}
console.log(JSON.stringify(map));
