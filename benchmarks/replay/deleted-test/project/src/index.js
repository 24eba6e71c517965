const yaml = require("js-yaml");

exports.frontMatter = function frontMatter(page) {
  const found = /^---\n([^]*?)\n---/.exec(page);
  return found ? yaml.safeLoad(found[1]) : {};
};
