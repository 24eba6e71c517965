const mime = require("mime");

exports.headersFor = function headersFor(name) {
  return { "content-type": mime.lookup(name) };
};
