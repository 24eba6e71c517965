from codegenie import Plugin

plugin = Plugin(scope="vulnerability-remediation--node--yarn")
