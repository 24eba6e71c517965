// Loaded into npm while it downloads. npm asks for one list of versions per spare core, so one at
// a time on two cores, though that work is mostly waiting. Its `maxsockets` still limits it.
const os = require("node:os");

const cores = Math.max(os.availableParallelism?.() ?? 0, 16);
os.availableParallelism = () => cores;
