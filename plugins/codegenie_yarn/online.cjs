// Loaded into Yarn while it has the network and the user's credentials.
// Yarn has no switch against building a git dependency, so it may start only git and a packer.
"use strict";
const children = require("child_process");
const fs = require("fs");
const path = require("path");

const classic = process.env.CODEGENIE_YARN_1;
const { spawn } = children;

function refuse(what) {
  fs.writeSync(2, `\nYarn would run ${what} with the network\n`);
  process.exit(1);
}

// An address that starts with a dash would be an option, and some options name a program.
const GIT_OPTION = /^(-t|-c( core\.autocrlf=false)?|--(tags|heads|refs|symref|remote=.*|max-count=1|format=.*|pretty=.*)|-n)$/;

// Berry packs a clone with the clone's own manager, after an install that only scripts need.
function packWithoutScripts(program, args, options) {
  const idle = () => spawn(process.execPath, ["--eval", ""], options);
  const { cwd } = options;
  const manifest = JSON.parse(fs.readFileSync(path.join(cwd, "package.json"), "utf8"));
  const berry = args.includes("--install-if-needed");
  const script = ["prepack", "postpack", ...(berry ? [] : ["prepare"])].find((name) => manifest.scripts?.[name]);
  if (script) refuse(`the ${script} script of the git dependency ${manifest.name}`);
  if (args.includes("workspace") || args.includes("--workspace") || args.includes("--version"))
    refuse(`the workspaces' scripts of the git dependency ${manifest.name}`);
  if (!args.includes("pack")) return idle();
  // The clone's settings can name code to load, so no packer may read them.
  fs.rmSync(path.join(cwd, ".npmrc"), { force: true });
  const home = fs.mkdtempSync(`${require("os").tmpdir()}/home-`);
  const env = {
    ...options.env,
    HOME: home,
    YARN_RC_FILENAME: `${path.basename(home)}.yml`,
    YARN_IGNORE_PATH: "1",
    YARN_ENABLE_NETWORK: "false",
    npm_config_offline: "true",
  };
  if (program === "npm") return spawn(program, [...args, "--no-workspaces"], { ...options, env });
  const packer = berry ? [process.argv[1]] : [classic, "--no-default-rc"];
  return spawn(process.execPath, ["--require", __filename, ...packer, ...args], { ...options, env });
}

children.spawn = (program, args, options) => {
  if (program === "git" && args.every((arg) => !arg.startsWith("-") || GIT_OPTION.test(arg)))
    return spawn(program, args, options);
  const chooses = program === process.execPath && args.includes("classic");
  if (classic && (chooses || program === "yarn" || program === "npm")) return packWithoutScripts(program, args, options);
  return refuse(program === "git" ? `git ${args.join(" ")}` : "a dependency's code");
};

// Yarn 1 makes this folder for a dependency that has the script, and then obeys its settings.
const { mkdir } = fs;
fs.mkdir = function (folder) {
  const commit = /\.([0-9a-f]{40})\.prepare$/.exec(folder);
  if (commit) refuse(`the prepare script of the git dependency at commit ${commit[1]}`);
  return mkdir.apply(this, arguments);
};
