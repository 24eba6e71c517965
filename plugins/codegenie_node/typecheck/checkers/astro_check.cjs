// What `astro check` does, with JSON for its output. The command itself prints only for people.
const { createRequire } = require("node:module");
const { fileURLToPath } = require("node:url");
const { readFileSync } = require("node:fs");

const [checker, tsconfig, list] = process.argv.slice(1);
const load = createRequire(checker);
const { AstroCheck } = load("@astrojs/language-server");
const ERROR = 1;

function errorsOf({ fileResult }) {
  return fileResult.flatMap(({ fileUrl, errors }) =>
    errors
      .filter((error) => (error.severity ?? ERROR) === ERROR)
      .map(({ range, message, code, source }) => ({
        filename: fileURLToPath(fileUrl),
        start: range.start,
        message,
        code: source === "ts" ? code : null,
      })),
  );
}

async function main() {
  const check = new AstroCheck(process.cwd(), load.resolve("typescript"), tsconfig);
  const included = errorsOf(await check.lint({}));
  // It leaves out what the tsconfig only imports. A file that nothing imports has no type errors.
  const others = errorsOf(await check.lint({ fileNames: JSON.parse(readFileSync(list, "utf8")) }));
  const errors = [...included, ...others.filter((error) => error.code !== null)];
  process.stdout.write(`\n${JSON.stringify(errors)}\n`, () => process.exit(0));
}

main();
