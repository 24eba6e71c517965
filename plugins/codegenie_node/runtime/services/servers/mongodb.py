"""MongoDB. It lets in a client without credentials too."""

from collections.abc import Sequence

from codegenie_node.runtime.services.protocol import Instance, Service

# The package has no shell. This release of the driver runs on any Node.
_DRIVER = "mongodb@3.7.4"
_ADD_USER = """
const [port, user, pwd, ...databases] = process.argv.slice(1);
require("mongodb").connect(`mongodb://127.0.0.1:${port}`, { useUnifiedTopology: true })
  .then(async (client) => {
    const roles = [{ role: "root", db: "admin" }];
    for (const name of databases) await client.db(name).command({ createUser: user, pwd, roles });
    await client.close();
  })
  .catch((error) => { console.error(error.message); process.exit(1) });
"""


class MongoDB(Service):
    name = package = "mongodb"
    port = 27017
    ready = "(?i)waiting for connections"
    clients = ("mongo",)

    def command(self, instance: Instance) -> Sequence[str]:
        return [
            *("mongod", "--dbpath=data", f"--port={instance.port}", "--bind_ip_all", "--ipv6"),
            *("--nounixsocket", "--wiredTigerCacheSizeGB=0.5"),
            "--setParameter=diagnosticDataCollectionEnabled=false",
        ]

    def prepare(self, instance: Instance) -> None:
        user, password = instance.settings.user, instance.settings.password
        if user and password:
            # A client logs in to the database that its address names, or else to `admin`.
            databases = dict.fromkeys(["admin", *instance.settings.databases])
            arguments = [str(instance.port), user, password, *databases]
            instance.run_node(_DRIVER, ["-e", _ADD_USER, *arguments])


SERVICE = MongoDB()
