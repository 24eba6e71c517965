"""tsconfig files as the compiler reads them, without running it."""

from codegenie_node.project.tsconfig.config import TsConfig
from codegenie_node.project.tsconfig.load import load_tsconfig
from codegenie_node.project.tsconfig.strictness import loosenings
