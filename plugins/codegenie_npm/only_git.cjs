// Loaded into npm while it has the network, so that git is the only program that it can start.
// In spite of --ignore-scripts, npm 10 runs `prepare` in git and folder dependencies, and npm 11
// starts an install in a git dependency, whose .npmrc can name programs to run.
const processes = require("node:child_process");
const { basename } = require("node:path");

const { spawn } = processes;
processes.spawn = (command, args, options) =>
  basename(command) === "git" ? spawn(command, args, options) : spawn("true", [], { stdio: options?.stdio });
