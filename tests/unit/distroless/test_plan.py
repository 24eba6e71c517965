import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegenie import CodegenieError
from codegenie_distroless.plan import make_plan
from codegenie_distroless.policy import violations
from codegenie_distroless.stages import Dockerfile
from unit.memory import snapshot_of

TOP = "FROM node:22-slim\nWORKDIR /app\nCOPY . .\n"
ALPINE = TOP.replace("slim", "alpine3.20")
CMD = "CMD node server.js\n"
GOOGLE = "FROM gcr.io/distroless/nodejs22-debian13:nonroot"


def load(text, files=None):
    everything = {"package.json": {}, "server.js": "", **(files or {}), "Dockerfile": text}
    return Dockerfile(snapshot_of(everything), "Dockerfile", {})


def migrated(text, files=None, vendor="google"):
    plan = make_plan(load(text, files), vendor)
    assert plan.refusals == []
    assert violations(load(text, files), load(plan.content, files), None) == []
    return plan.content.decode()


def refusals(text, files=None, vendor="google"):
    return [(f.rule, f.path, f.line) for f in make_plan(load(text, files), vendor).refusals]


def scripts(**named):
    return {"package.json": {"scripts": named}}


def test_one_stage_becomes_two_with_comments_args_and_heredocs_kept():
    old = """\
# syntax=docker/dockerfile:1
ARG NODE=22
FROM node:${NODE}-slim AS app
ARG TOKEN
ARG PORT=3000
WORKDIR /app
COPY . .
RUN <<EOF
npm ci --legacy-peer-deps
CMD is only text here
EOF
ENV PORT=$PORT
USER node

# Behind the proxy
EXPOSE $PORT

# Go
CMD ["npm", "start"]
"""
    manifest = {"scripts": {"start": "node dist/main.js"}, "devDependencies": {"typescript": "5"}}
    assert migrated(old, {"package.json": manifest, "src/main.ts": "", "views/a.ejs": ""}) == (
        old.partition("\n# Behind")[0].replace("AS app", "AS app-build")
        + """
USER root
RUN npm prune --omit=dev --ignore-scripts --no-audit --legacy-peer-deps
RUN rm -rf .codegenie .git Dockerfile src

FROM gcr.io/distroless/nodejs${NODE}-debian13:nonroot AS app
COPY --from=app-build --chown=65532:65532 /app /app
WORKDIR /app
ARG PORT=3000
ENV PORT=$PORT
# Behind the proxy
EXPOSE $PORT
USER 65532:65532
# Go
CMD ["dist/main.js"]
"""
    )


def test_a_last_stage_that_only_copies_changes_its_base_in_place():
    build = "FROM node:22 AS b\nWORKDIR /b\nCOPY . .\n"
    last = "FROM node:22-alpine\nWORKDIR /app\nCOPY --from=b --chown=node /b .\nUSER node\n"
    assert migrated(build + last + "CMD yarn start", scripts(start="node a.js")) == (
        f"{build}{GOOGLE}\nWORKDIR /app\nCOPY --from=b --chown=65532:65532 /b .\n\n"
        'USER 65532:65532\nCMD ["a.js"]\n'
    )


def test_a_byte_order_mark_and_crlf_are_kept_and_change_nothing_else():
    saved = "\ufeff" + (TOP + CMD).replace("\n", "\r\n")
    assert migrated(saved) == "\ufeff" + migrated(TOP + CMD).replace("\n", "\r\n")


@pytest.mark.parametrize(
    ("start", "ending"),
    [
        ('CMD ["node", "-r", "./a b.js", "c"]', 'CMD ["-r", "./a b.js", "c"]'),
        ("cmd exec /usr/local/bin/node \\ \n\n  # why\n  'a.js' # note", '# why\nCMD ["a.js"]'),
        ('CMD ["sh", "-c", "node a.js"]', 'CMD ["a.js"]'),
        ("CMD npm start", 'CMD ["server.js"]'),
        ("CMD npm run -s serve -- --port 1", 'CMD ["a.js", "--port", "1"]'),
        ('CMD ["pnpm", "outer"]', 'ENV A="b c"\nUSER 65532:65532\nCMD ["a.js"]'),
        ("CMD cd api && node a.js", 'WORKDIR /app/api\nUSER 65532:65532\nCMD ["a.js"]'),
        ('ENTRYPOINT ["/sbin/tini", "--"]\nCMD ["node", "a.js"]', '65532\nCMD ["a.js"]'),
        ('ENTRYPOINT ["node"]\nCMD ["a.js"]', '65532\nCMD ["a.js"]'),
        ('ENTRYPOINT ["node", "a"]\nCMD ["-v"]', '["/nodejs/bin/node", "a"]\nCMD ["-v"]'),
        ('ENTRYPOINT node a\nCMD ["ignored"]', 'ENTRYPOINT ["/nodejs/bin/node", "a"]'),
        ('CMD ["old"]\nFROM 0\nENTRYPOINT ["node", "a"]', 'ENTRYPOINT ["/nodejs/bin/node", "a"]'),
        ('ENTRYPOINT ["./go.sh"]\nCMD ["node", "a"]', 'ENV Z="1"\nUSER 65532:65532\nCMD ["a"]'),
        ("CMD npx next start", 'CMD ["node_modules/next/dist/bin/next", "start"]'),
        ('CMD ["node", "--run", "serve", "--", "-v"]', '65532\nCMD ["a.js", "-v"]'),
        ("CMD node --run=serve", '65532\nCMD ["a.js"]'),
        ("CMD nodemon a.js", '65532\nCMD ["a.js"]'),
        ('ENTRYPOINT ["docker-entrypoint.sh"]\nCMD ["node", "a"]', '65532\nCMD ["a"]'),
        ("CMD npx a-serve", 'CMD ["node_modules/.bin/a-serve"]'),
    ],
)
def test_the_command_is_rewritten_for_the_entry_point(start, ending):
    manifest = {
        "scripts": {"serve": "node a.js", "outer": "cross-env A='b c' npm run serve"},
        "dependencies": {"next": "15", "@a/serve": "1"},
    }
    files = {"package.json": manifest, "go.sh": '#!/bin/sh\nset -e\nexport Z=1\nexec "$@"\n'}
    assert migrated(TOP + start, files).endswith(ending + "\n")


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("CMD node migrate.js && node server.js", "start-command"),
        ("CMD node server.js --port $PORT", "start-command"),
        ("CMD node server.js > out.log", "start-command"),
        ("CMD node server.js | pino-pretty", "start-command"),
        ("CMD npm start", "start-command"),
        ("CMD npm run loop", "start-command"),
        ("CMD npm run absent", "start-command"),
        ('CMD ["pm2-runtime", "server.js"]', "start-command"),
        ("CMD nodemon server.ts", "start-command"),
        ('CMD ["./wait.sh"]', "start-command"),
        ("HEALTHCHECK CMD curl -f localhost/ | grep ok", "health-check"),
        ("HEALTHCHECK CMD curl -f -X POST http://localhost/", "health-check"),
        ("HEALTHCHECK CMD nc -z localhost 3000", "health-check"),
        ("RUN apt-get update && apt-get -y install git imagemagick=1", "os-package"),
        ("HEALTHCHECK CMD curl -f http://localhost:6000/", "health-check"),
        ("RUN bash -ec 'apt-get update; apt-get install -y ffmpeg'", "os-package"),
        ('RUN ["/bin/sh", "-c", "apk add ffmpeg"]', "os-package"),
        ("RUN xargs apt-get install -y < packages.txt", "system-change"),
        ("RUN npx playwright install chromium", "system-change"),
        ("RUN echo Europe/Oslo > /etc/timezone", "system-change"),
        ("COPY --from=tools /usr/bin/ /usr/bin/", "app-folder"),
        ("COPY . /", "app-folder"),
        ("ONBUILD RUN npm ci", "last-stage"),
        ("FROM node:22 AS dev", "last-stage"),
        ("FROM nginx", "base-image"),
    ],
)
def test_what_cannot_be_converted_is_refused_at_its_line(line, rule):
    files = scripts(prestart="prisma migrate deploy", start="node a", loop="npm run loop")
    files["wait.sh"] = "#!/bin/bash\nuntil nc db 1; do sleep 1; done\nnode server.js"
    assert refusals(TOP + CMD + line, files) == [(rule, "Dockerfile", 5)]


@pytest.mark.parametrize(
    ("tag", "major"), [("24.1.0-bookworm", 24), ("jod-alpine", 22), ("20@sha256:00", 20)]
)
def test_the_major_is_kept(tag, major):
    assert f"/nodejs{major}-" in migrated(TOP.replace("22-slim", tag) + CMD)


@pytest.mark.parametrize(
    ("tag", "vendor"),
    [("23", "google"), ("16", "google"), ("lts", "google"), ("$V", "google"), ("22", "chainguard")],
)
def test_a_major_that_no_image_has_is_refused(tag, vendor):
    text = TOP.replace("22-slim", tag) + CMD
    assert refusals(text, vendor=vendor) == [("node-version", "Dockerfile", 1)]


def test_chainguard_has_node_in_another_place():
    new = migrated(TOP.replace("22-", "") + CMD + "HEALTHCHECK CMD node h.js", vendor="chainguard")
    assert "FROM cgr.dev/chainguard/node:latest\n" in new
    assert 'HEALTHCHECK CMD ["/usr/bin/node", "h.js"]' in new


@pytest.mark.parametrize(
    ("check", "script"),
    [
        (
            "wget -q --tries=1 --spider localhost:${P:-80}/up || exit 1",
            "fetch('http://localhost:' + (process.env.P || '80') + '/up')"
            ".then(r => process.exit(r.status < 400 ? 0 : 1), () => process.exit(1))",
        ),
        (
            '["curl", "-s", "http://localhost/it\'s"]',
            "fetch('http://localhost/it\\'s', {redirect: 'manual'})"
            ".then(() => process.exit(0), () => process.exit(1))",
        ),
    ],
)
def test_a_request_as_health_check_keeps_its_meaning(check, script):
    new = migrated(f"{TOP}HEALTHCHECK --retries=2 CMD {check}\n{CMD}")
    assert f"HEALTHCHECK --retries=2 CMD {json.dumps(['/nodejs/bin/node', '-e', script])}" in new


@pytest.mark.parametrize(
    "files",
    [
        {"package.json": {"dependencies": {"bcrypt": "5"}}},
        {"package-lock.json": {"packages": {"node_modules/a/node_modules/nan": {}}}},
        {"yarn.lock": '"@img/sharp-linuxmusl-x64@0.33.5":\n  version "0.33.5"\n'},
        {"pnpm-lock.yaml": "packages:\n  node-gyp-build@4.8.0:\n    resolution: {}\n"},
    ],
)
def test_native_modules_are_built_on_glibc_or_refused(files):
    new = migrated(ALPINE + "RUN apk add --no-cache build-base\nRUN npm ci\n" + CMD, files)
    assert "alpine" not in new
    assert "apt-get install -y --no-install-recommends build-essential\n" in new
    stuck = ALPINE + "RUN adduser -S app && npm ci\n" + CMD
    assert refusals(stuck, files) == [("musl", "Dockerfile", 4)]


def test_an_arg_that_names_alpine_is_changed_where_it_is_declared():
    text = "ARG TAG=22-alpine\n" + TOP.replace("22-slim", "$TAG") + "RUN npm ci\n" + CMD
    new = migrated(text, {"package.json": {"dependencies": {"sharp": "1"}}})
    assert new.startswith("ARG TAG=22-slim\nFROM node:$TAG AS build\n")


def test_a_build_whose_native_modules_are_only_tools_stays_on_alpine():
    files = {"package-lock.json": {"packages": {"node_modules/nan": {"dev": True}}}}
    assert "alpine" in migrated(ALPINE + "RUN npm ci --omit=dev\n" + CMD, files)


def test_os_packages_that_are_removed_again_are_no_loss():
    migrated(ALPINE + "RUN apk add --virtual .b vips-dev && make && apk del .b\n" + CMD)


def test_code_that_needs_a_shell_or_npm_is_refused_but_tools_are_not():
    run = "const { execSync } = require('node:child_process');\nexecSync('ls');\n"
    files = {
        "server.js": "require('./scripts/used');\nlog(process.env.npm_package_version);",
        "scripts/used.js": run,
        "scripts/release.js": run,
        "worker.js": "import cp from 'child_process';\ncp.spawn(process.execPath); /a/.exec('a');",
    }
    assert refusals(TOP + "CMD npm start", files) == [
        ("child-process", "scripts/used.js", 2),
        ("npm-variable", "server.js", 2),
    ]


@pytest.mark.parametrize(
    "binding",
    ["const proc = require('child_process');", "import * as proc from 'node:child_process';"],
)
def test_child_process_is_seen_under_any_name(binding):
    files = {"server.js": f"{binding}\npattern.exec('a');\nproc.exec('ls');"}
    assert refusals(TOP + CMD, files) == [("child-process", "server.js", 3)]


@pytest.mark.parametrize(
    "line",
    [
        "COPY docker-entrypoint.sh /usr/local/bin/",
        "RUN cp docker-entrypoint.sh /usr/local/bin/docker-entrypoint.sh",
        "COPY <<EOF /usr/local/bin/docker-entrypoint.sh\nnode migrate.js\nEOF",
    ],
)
@pytest.mark.parametrize("entry", ["", 'ENTRYPOINT ["docker-entrypoint.sh"]\n'])
def test_a_script_in_place_of_the_node_images_entry_point_is_not_dropped(line, entry):
    files = {"docker-entrypoint.sh": '#!/bin/sh\nnode migrate.js\nexec "$@"\n'}
    assert [r[0] for r in refusals(f"{TOP}{line}\n{entry}{CMD}", files)] == ["start-command"]


@pytest.mark.parametrize(
    ("start", "files"),
    [
        (
            "npx dotenv -e .env -- node a.js",
            {"package.json": {"dependencies": {"dotenv-cli": "8"}}},
        ),
        ("npm start", {".npmrc": "node-options=--import ./trace.js"}),
        ("nodemon a.js", {"nodemon.json": {"exec": "babel-node"}}),
    ],
)
def test_a_wrapper_that_does_more_than_run_node_is_refused(start, files):
    assert refusals(f"{TOP}CMD {start}", files) == [("start-command", "Dockerfile", 4)]


@pytest.mark.parametrize(
    "text",
    [
        "FROM node:22\nCOPY package.json /\nRUN npm run build\nCMD node dist/main.js",
        f"{TOP}RUN npm i -g serve\nCMD node /usr/local/lib/node_modules/serve/main.js",
    ],
)
def test_an_entry_file_that_would_be_left_behind_is_refused(text):
    assert refusals(text) == [("app-folder", "Dockerfile", 1)]


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ('ENV NODE_OPTIONS="-r tracer/init"', {}),
        ("", {"next.config.js": "require('tracer')"}),
    ],
)
def test_what_a_variable_or_nexts_settings_load_is_not_pruned(line, files):
    files = files | {"package.json": {"devDependencies": {"tracer": "1"}}}
    assert "prune" not in migrated(f"{TOP}RUN npm ci\n{line}\n{CMD}", files)


def test_workspaces_are_not_pruned():
    files = {"package.json": {"workspaces": ["apps/*"], "devDependencies": {"jest": "1"}}}
    assert "prune" not in migrated(f"{TOP}RUN npm ci\n{CMD}", files)


def test_a_folder_that_a_variable_names_is_not_deleted():
    new = migrated(f"{TOP}ENV SEED=/app/test/seed.json\n{CMD}", {"test/seed.json": ""})
    assert "RUN rm -rf .codegenie .git Dockerfile\n" in new


def test_an_install_through_corepack_leaves_musl_too():
    files = {"package.json": {"dependencies": {"sharp": "1"}}}
    assert "alpine" not in migrated(f"{ALPINE}RUN corepack pnpm install\n{CMD}", files)


def test_a_library_that_drives_another_program_is_refused():
    files = {"server.js": "import puppeteer from 'puppeteer';"}
    assert refusals(TOP + CMD, files) == [("child-process", "server.js", 1)]


def test_yarn_plug_and_play_is_refused_but_its_node_modules_linker_is_not():
    files = {"yarn.lock": "__metadata:\n  version: 8\n", **scripts(start="node a.js")}
    assert refusals(TOP + "CMD yarn start", files) == [("start-command", "Dockerfile", 4)]
    migrated(TOP + "CMD yarn start", files | {".yarnrc.yml": "nodeLinker: node-modules"})


def test_an_empty_arg_is_empty():
    assert GOOGLE in migrated("ARG ARCH=\n" + TOP.replace("node:", "${ARCH}node:") + CMD)


@pytest.mark.parametrize(
    "install",
    ["npm ci --omit=dev", "NODE_ENV=production npm i", "npm ci; NODE_ENV=production npm prune"],
)
def test_an_install_without_development_dependencies_is_not_pruned_again(install):
    files = {"package.json": {"devDependencies": {"jest": "1"}}}
    assert "--ignore-scripts" not in migrated(f"{TOP}RUN {install}\n{CMD}", files)


def test_the_health_checks_script_is_not_deleted():
    new = migrated(f"{TOP}HEALTHCHECK CMD node test/up.js\n{CMD}", {"test/up.js": ""})
    assert "RUN rm -rf .codegenie .git Dockerfile\n" in new


def test_what_the_service_loads_is_neither_pruned_nor_deleted():
    files = {
        "package.json": {"devDependencies": {"dotenv": "1"}},
        "server.js": "require('dotenv/config'); read('./README.md');",
        "README.md": "",
        "CHANGELOG.md": "",
    }
    new = migrated(TOP + "RUN npm ci\n" + CMD, files)
    assert "prune" not in new
    assert "RUN rm -rf .codegenie .git CHANGELOG.md Dockerfile\n" in new


def test_files_outside_the_working_folder_come_along():
    more = "RUN mkdir /logs /gone && rm -r /gone && mv node_modules /node_modules\nVOLUME /data\n"
    new = migrated(f"{TOP}COPY ca.pem /etc/ssl/\n{more}{CMD}", {"ca.pem": ""})
    copied = [line.split()[-1] for line in new.split("\n") if line.startswith("COPY --from")]
    assert copied == ["/app", "/etc/ssl/ca.pem", "/logs", "/node_modules", "/data"]
    assert "RUN mkdir -p /data\n" in new


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        (":nonroot", ":debug", "not-distroless"),
        ("nodejs22", "nodejs24", "node-version"),
        ("USER 65532:65532", "USER 0", "user"),
        ("USER 65532:65532", "RUN true", "needs-shell"),
        ('["server.js"]', "server.js", "needs-shell"),
        ('["server.js"]', '["node", "server.js"]', "start-command"),
        ("EXPOSE 1\n", "", "setting-lost"),
    ],
)
def test_the_policy_fails_a_bad_migration(old, new, rule):
    base = TOP + "EXPOSE 1\n" + CMD
    head = migrated(base).replace(old, new)
    assert [finding.rule for finding in violations(load(base), load(head), None)] == [rule]


@pytest.mark.parametrize(
    "text", ["", "hello", "FROM", "FROM a\nRUN <<EOF\n", "FROM a\n" * 101, "#" * 300_000]
)
def test_a_file_that_is_no_dockerfile_is_an_error(text):
    with pytest.raises(CodegenieError, match="Dockerfile"):
        load(text)


PIECES = [*"\n\n\n \\\"'#$=/&|[]", "FROM ", "RUN ", "CMD ", "COPY ", "ENV ", "ARG ", "WORKDIR "]
PIECES += ["HEALTHCHECK ", "ENTRYPOINT ", "VOLUME ", "USER ", "node ", "npm ", "sh -c ", "curl "]


@given(st.lists(st.sampled_from(PIECES), max_size=8))
def test_any_text_is_migrated_refused_or_reported(pieces):
    for keyword in ("RUN", "CMD", "COPY", "ENV", "HEALTHCHECK CMD", "ENTRYPOINT", "WORKDIR"):
        with suppress(CodegenieError):
            plan = make_plan(load(f"{TOP}{CMD}{keyword} {''.join(pieces)}"), "google")
            assert bool(plan.content) != bool(plan.refusals)
