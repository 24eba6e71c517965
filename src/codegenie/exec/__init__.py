"""The only place where codegenie starts a process: on the host, or in a jail."""

from codegenie.exec.allowed import ALLOWED_BINARIES, BinaryNotAllowed, BinaryNotFound
from codegenie.exec.jail import SubprocessJail
from codegenie.exec.job import Completed, Job
from codegenie.exec.process import run, stop_all
from codegenie.exec.selection import JAIL_NAMES, probe_jails, select_jail
