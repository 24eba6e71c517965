const marked = require("marked");

exports.render = function render(comment) {
  return marked(comment, { breaks: true }).trim();
};
