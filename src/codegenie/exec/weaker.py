"""The jails for machines without namespaces. Only a person chooses one."""

from contextlib import ExitStack

from codegenie.exec.jail import SupervisedJail, with_scratch
from codegenie.exec.job import Job
from codegenie.exec.launcher.plan import LaunchPlan
from codegenie.exec.view import SYSTEM, view_of

_NAME_FILES = ("/etc/passwd", "/etc/group", "/etc/hosts", "/etc/host.conf", "/etc/nsswitch.conf")


class FilesJail(SupervisedJail):
    name = "files"
    weakness = "Project code was kept from your files, but not from the network or local services."

    def confine(self, job: Job, plan: LaunchPlan, stack: ExitStack) -> LaunchPlan:
        job, plan = with_scratch(job, plan, stack)
        view = view_of(job, (*SYSTEM, *_NAME_FILES))
        return plan._replace(
            # git gives up when it can see /etc/gitconfig but not read it.
            env={"GIT_CONFIG_NOSYSTEM": "1"} | plan.env,
            walls="landlock",
            readable=view.readable,
            writable=view.writable,
        )


class NoJail(SupervisedJail):
    name = "none"
    weakness = "Project code ran unconfined, with access to your files and the network."

    def confine(self, job: Job, plan: LaunchPlan, stack: ExitStack) -> LaunchPlan:
        return with_scratch(job, plan, stack)[1]
