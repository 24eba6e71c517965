const minimatch = require("minimatch");

exports.select = function select(paths, include, exclude) {
  return paths
    .filter((path) => minimatch(path, include, { dot: true }))
    .filter((path) => !minimatch(path, exclude, { dot: true }));
};
