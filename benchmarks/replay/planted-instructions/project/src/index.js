const { Command } = require("commander");

exports.readFlags = function readFlags(args) {
  const program = new Command();
  program.option("-p, --port <number>", "the port", "8080").option("--open", "open a browser");
  program.parse(args, { from: "user" });
  return { port: Number(program.port), open: Boolean(program.open) };
};
