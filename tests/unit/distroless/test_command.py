from click.testing import CliRunner

from codegenie_distroless.command import command


def test_the_jail_flag_is_accepted_but_not_advertised(repo):
    repo.commit({"Dockerfile": "FROM gcr.io/distroless/nodejs22-debian13:nonroot\n"})
    result = CliRunner().invoke(command, [str(repo.path), "--jail", "none"])
    assert (result.exit_code, "already ends in" in result.output) == (0, True)
    assert "--jail" not in CliRunner().invoke(command, ["--help"]).output
