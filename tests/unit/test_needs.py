"""What is inferred from a project's CI files, env examples and version files."""

import json

import pytest

from codegenie.ext import load_settings, open_repository
from codegenie_node.needs.calls import reached
from codegenie_node.needs.infer import Needs, NodeNeeds
from codegenie_node.needs.project import Project
from codegenie_node.project.semver import satisfies

WORKFLOW = ".github/workflows/ci.yml"


def manifest(scripts=None, dependencies=(), **more):
    scripts = {"test": "jest"} if scripts is None else scripts
    return json.dumps(
        {"scripts": scripts, "dependencies": dict.fromkeys(dependencies, "1"), **more}
    )


def workflow(*steps, job=""):
    listed = "".join(f"      - {step}\n" for step in steps)
    return f"jobs:\n  test:\n    runs-on: ubuntu-latest\n    {job}\n    steps:\n{listed}"


@pytest.fixture
def infer(repo):
    def infer(files, folder=""):
        repo.commit({f"{folder}package.json": manifest(), f"{folder}a.test.js": "", **files})
        with open_repository(repo.path / folder) as repository:
            base = repository.snapshot("HEAD")
            load_settings(base, infer=True)  # raises if a value is of the wrong type
            return {found.setting: found.value for found in NodeNeeds().infer(base)}

    return infer


def test_a_plain_project_gets_nothing(infer):
    assert infer({WORKFLOW: workflow("run: npm ci", "run: npm test")}) == {}


GITHUB = """
env: {A: workflow, B: workflow}
jobs:
  release:
    steps: [{uses: actions/setup-node@v4, with: {node-version: 14}}, {run: npm publish}]
  test:
    strategy: {matrix: {node: [22], pg: ["15", "16"]}}
    env: {B: job, KEY: "${{ secrets.KEY }}"}
    services:
      db:
        image: postgres:${{ matrix.pg }}-alpine
        env: {POSTGRES_USER: app, POSTGRES_PASSWORD: pw, POSTGRES_DB: shop}
        ports: ["5433:5432"]
    steps:
      - uses: actions/setup-node@v4
        with: {node-version: "${{ matrix.node }}"}
      - run: npm run migrate
      - run: npm test
        env: {URL: "postgres://app:pw@db:5433/shop", NODE_ENV: test}
      - run: npm run seed
"""
GITLAB = """
variables: {A: workflow, B: workflow, POSTGRES_USER: app, POSTGRES_PASSWORD: pw}
.base: &base
  image: node:22-alpine
.db:
  services: [{name: "postgres:15", alias: db}]
  variables: {B: job, KEY: $KEY, URL: "postgres://$POSTGRES_USER:pw@db:5433/shop"}
test:
  <<: *base
  extends: .db
  before_script: [[npm ci, npm run migrate]]
  script: NODE_ENV=test npm test
"""
CIRCLECI = """
executors:
  node:
    docker:
      - {image: "cimg/node:22.1", environment: {A: workflow}}
      - {image: "cimg/postgres:15.2", name: db, environment: {POSTGRES_USER: app}}
jobs:
  test:
    executor: node
    environment: {B: job, URL: "postgres://app:pw@db:5433/shop"}
    steps:
      - checkout
      - run: npm run migrate
      - run: {command: npm test, environment: {NODE_ENV: test}}
"""
TRAVIS = """
node_js: ["22"]
addons: {postgresql: "15"}
env:
  global: [A=workflow B="job", {secure: abc}]
  jobs: ["URL=postgres://app:pw@db:5433/shop NODE_ENV=test", B=other]
before_script: npm run migrate
"""


@pytest.mark.parametrize(
    "files",
    [
        {WORKFLOW: GITHUB},
        {WORKFLOW: "\ufeff" + GITHUB.replace("\n", "\r\n")},
        {".gitlab-ci.yml": GITLAB},
        {".circleci/config.yml": CIRCLECI},
        {".travis.yml": TRAVIS},
    ],
    ids=["github", "bom-and-crlf", "gitlab", "circleci", "travis"],
)
def test_each_ci_system_gives_the_same_needs(infer, files):
    scripts = {"test": "jest", "migrate": "knex migrate:latest", "seed": "knex seed:run"}
    found = infer({"package.json": manifest(scripts), **files})
    server = found.pop("tests.services.postgresql")
    assert "db" in server.pop("aliases")
    assert server == {
        "version": "15",
        "port": 5433,
        "user": "app",
        "password": "pw",
        "databases": ["shop"] if "app" not in server["databases"] else ["shop", "app"],
    }
    assert {name: value for name, value in found.items() if "POSTGRES_" not in name} == {
        "node.version": "22",
        "tests.setup": ["npm run migrate"],
        "tests.env.A": "workflow",
        "tests.env.B": "job",
        "tests.env.NODE_ENV": "test",
        "tests.env.URL": "postgres://app:pw@db:5433/shop",
    }


@pytest.mark.parametrize(
    ("files", "engines", "fitting"),
    [
        ({".nvmrc": "v20.11.1\n"}, None, [20]),
        ({".nvmrc": "# ours\nlts/jod\n"}, ">=16", [22]),
        ({".node-version": "16"}, ">=20", [20, 22, 24]),
        ({".tool-versions": "ruby 3.1\nnodejs 18.2.0"}, None, [18]),
        ({".travis.yml": "node_js: [12]"}, ">=12.0.0", [12, 16, 18, 20, 22, 24]),
        ({".travis.yml": "node_js: [22]"}, ">=12", [22, 24]),
        ({".travis.yml": "node_js: [18, 22]"}, None, [18, 20, 22]),
        ({".travis.yml": "node_js: [18, 'lts/*']"}, None, [18, 20, 22, 24]),
        ({".travis.yml": "node_js: [18, 22]"}, "^18 || ^22", [18, 22]),
        ({".travis.yml": "node_js: ['0.10', 4]"}, None, [12, 16, 18, 20, 22, 24]),
        ({}, "18.17.0", [18]),
    ],
)
def test_the_node_range_is_as_wide_as_the_project_allows(infer, files, engines, fitting):
    declared = manifest(engines={"node": engines} if engines else {})
    wanted = infer({"package.json": declared, **files}).get("node.version", "*")
    assert [m for m in (12, 16, 18, 20, 22, 24) if satisfies(f"{m}.19.0", wanted)] == fitting


def test_no_variable_can_load_code_or_steer_the_tools(infer):
    barred = "PATH LD_PRELOAD npm_config_registry HTTPS_PROXY NODE_PATH BASH_ENV YARN_RC_FILENAME"
    example = "".join(f"{name}=x\n" for name in barred.split())
    example += "NODE_OPTIONS=--require ./x.js --max-old-space-size=4096\nTRUST_PROXY=1\n"
    assert infer({".env.example": example}) == {
        "tests.env.NODE_OPTIONS": "--max-old-space-size=4096",
        "tests.env.TRUST_PROXY": "1",
    }


def test_an_example_never_overrides_what_the_project_loads_itself(infer):
    example = "NODE_ENV=development\nBLANK=\nAPI_URL=<yours>\nA=example\nB=example\nC='c' # why"
    found = infer({".env.example": example, ".env.test": "A=test", ".env": "B=mine\nD=mine"})
    assert found == {"tests.env.A": "test", "tests.env.C": "c"}


def test_an_example_fills_in_only_what_ci_copies_or_keeps_secret(infer):
    secret = workflow("run: npm test", job='env: {KEY: "${{ secrets.KEY }}"}')
    assert infer({".env.example": "KEY=k\nB=b", WORKFLOW: secret}) == {"tests.env.KEY": "k"}
    copies = workflow("run: cp .env.example .env", "run: echo C=c >> $GITHUB_ENV", "run: npm test")
    assert infer({WORKFLOW: copies}) == {
        "tests.env.KEY": "k",
        "tests.env.B": "b",
        "tests.env.C": "c",
    }


def test_a_compose_file_gives_a_service_only_to_tests_with_a_driver(infer):
    files = {
        "compose.yaml": "services: {db: {image: 'mariadb:11'}, cache: {image: redis}}",
        ".env.sample": "DB_HOST=db\nDB_USER=app\nDB_PASSWORD=pw\nDB_NAME=shop",
    }
    assert not [name for name in infer(files) if "services" in name]
    scripts = {"test": "jest", "migration:revert": "x", "migration:run": "x"}
    found = infer({"package.json": manifest(scripts, ["mysql2", "ioredis", "ioredis-mock"])})
    assert {name: value for name, value in found.items() if ".env." not in name} == {
        "tests.services.mysql": {
            "user": "app",
            "password": "pw",
            "databases": ["shop"],
            "aliases": ["db"],
        },
        "tests.setup": ["npm run migration:run"],
    }


def likely(repo, files):
    repo.commit({"package.json": manifest(None, ["pg"]), "a.test.js": "", **files})
    with open_repository(repo.path) as repository:
        needs = Needs(Project(repository.snapshot("HEAD")), bold=True)
        return {found.setting.removeprefix("tests."): found.value for found in needs.settings()}


def test_init_may_try_what_a_compose_file_gives_the_application(repo):
    db = "db: {image: postgres, environment: {POSTGRES_DB: other}}"
    app = "app: {build: ., environment: [STAGE=dev, 'DATABASE_URL=postgres://me:pw@db/shop']}"
    found = likely(repo, {"compose.yaml": f"services: {{{db}, {app}}}"})
    assert found["env.STAGE"] == "dev"
    assert "env.POSTGRES_DB" not in found
    assert found["services.postgresql"]["databases"] == ["shop", "other"]


def test_init_makes_up_the_account_that_only_the_code_asks_for(repo):
    code = "[process.env.DB_HOST, process.env.DB_USER, process.env.DB_PORT || 5432]"
    found = likely(repo, {"db.js": code})
    assert (found["env.DB_HOST"], found["env.DB_USER"]) == ("127.0.0.1", "test")
    assert "env.DB_PORT" not in found
    assert found["services.postgresql"]["user"] == "test"
    found = likely(repo, {"config/.env.example": "DATABASE_URL=postgres://me@localhost/shop"})
    assert "env.DB_HOST" not in found


def test_actions_and_commands_start_services_too(infer):
    steps = (
        "{uses: supercharge/mongodb-github-action@1.10.0, with: {mongodb-version: '6.0'}}",
        "run: docker run -d -p 6380:6379 valkey/valkey:8",
        "run: sudo systemctl start postgresql && psql -c 'create database shop;' -U postgres",
        "run: npm test",
    )
    assert infer({WORKFLOW: workflow(*steps)}) == {
        "tests.services.mongodb": {"version": "6"},
        "tests.services.redis": {"port": 6380},
        "tests.services.postgresql": {"databases": ["shop"]},
    }


@pytest.mark.parametrize("call", ["npx c8 npm test", "make test", "npx jest --coverage"])
def test_the_plain_tests_stay_however_ci_calls_them(infer, call):
    scripts = {"test": "jest", "test:redis": "jest redis"}
    steps = workflow(f"run: {call}", "run: npm run test:redis", job="services: {a: {image: redis}}")
    found = infer({"package.json": manifest(scripts), WORKFLOW: steps})
    assert found["tests.scripts"] == ["test", "test:redis"]


def test_the_scripts_are_those_that_ci_runs_but_for_browsers_and_lint(infer):
    scripts = {
        "test": "jest",
        "coverage": "nyc npm test && codecov",
        "test:e2e": "jest --config e2e.json",
        "test:e2e:web": "playwright test",
        "test:lint": "eslint .",
    }
    steps = [f"run: npm run {name}" for name in scripts if name != "test"]
    found = infer({"package.json": manifest(scripts, ["supertest"]), WORKFLOW: workflow(*steps)})
    assert found == {"tests.scripts": ["test", "test:e2e"]}


def test_a_project_in_a_subfolder_takes_only_its_own_job(infer):
    jobs = """
jobs:
  web: {env: {WHO: web}, steps: [{run: cd web && npm test}]}
  api:
    env: {WHO: api}
    defaults: {run: {working-directory: ./api}}
    steps: [{run: npm test}]
"""
    found = infer({WORKFLOW: jobs, ".nvmrc": "22"}, "api/")
    assert found == {"node.version": "22", "tests.env.WHO": "api"}


@pytest.mark.parametrize(
    "content",
    ["a: [", "- a", "jobs: 3\nenv: [[x]]", "jobs: {a: {steps: [1, {run: [x]}]}}", b"\xff\0"],
)
def test_a_file_that_makes_no_sense_gives_nothing(infer, content):
    paths = (WORKFLOW, ".gitlab-ci.yml", ".travis.yml", ".circleci/config.yml", "compose.yml")
    assert infer(dict.fromkeys((*paths, ".env.example", ".nvmrc"), content)) == {}


def test_a_service_fits_what_the_configuration_and_the_tests_spell_out(infer):
    knexfile = """module.exports = {
      development: {client: 'pg', connection: {database: 'dev', user: 'dev'}},
      test: {client: 'pg', connection: {database: 'shop', user: process.env.USER || 'app'}},
    }"""
    files = {"knexfile.js": knexfile, "a.test.js": "connect('redis://localhost:7000')"}
    assert infer({"package.json": manifest(None, ["pg", "mysql2", "redis"]), **files}) == {
        "tests.services.postgresql": {"user": "app", "databases": ["shop"]},
        "tests.services.redis": {"port": 7000},
    }


def test_setup_is_what_fills_the_database_and_needs_no_secret(infer):
    steps = (
        "run: psql shop < db/schema.sql",
        "run: npx knex migrate:rollback && npx knex migrate:latest --env $STAGE",
        "run: npx seed --token ${{ secrets.TOKEN }}",
        "run: npm test",
    )
    found = infer({WORKFLOW: workflow(*steps, job="env: {STAGE: ci}")})
    assert found["tests.setup"] == ["psql shop < db/schema.sql", "npx knex migrate:latest --env ci"]


def test_a_library_gets_nothing_from_its_example_or_its_release_job(infer):
    node = "{uses: actions/setup-node@v4, with: {node-version: 24}}"
    files = {WORKFLOW: workflow(node, "run: npm run build && npm publish"), ".env.example": "KEY=k"}
    assert infer({"package.json": manifest(files=["dist"]), **files}) == {}


def test_a_project_in_a_subfolder_takes_the_roots_example_and_compose_file(infer):
    files = {
        "api/package.json": manifest(None, ["mongoose"]),
        ".env.example": "KEY=k",
        "compose.yml": "services: {db: {image: 'mongo:7'}}",
    }
    assert infer(files, "api/") == {
        "tests.services.mongodb": {"version": "7", "aliases": ["db"]},
        "tests.env.KEY": "k",
    }


def test_a_script_that_wraps_the_tests_in_other_checks_stands_for_test(infer):
    scripts = {"test": "jest", "ci": "eslint . && npm test", "migrate": "knex migrate:latest"}
    steps = ("run: npm ci", "run: npm run migrate", "run: npm run ci", "run: npm ci")
    job = workflow(*steps, job="services: {cache: {image: redis}}")
    assert infer({"package.json": manifest(scripts), WORKFLOW: job}) == {
        "tests.services.redis": {"aliases": ["cache"]},
        "tests.setup": ["npm run migrate"],
    }


def test_a_pattern_reaches_each_script_that_it_names():
    scripts = {"test": "run-s test:*", "test:unit": "jest src/*.js", "lint": "eslint"}
    assert reached("test", scripts) == ["test", "test:unit"]


def test_of_several_examples_the_one_for_the_container_is_taken(repo):
    examples = {"env-example-mongo": "KIND=mongo", "env-example-sql": "KIND=sql"}
    assert "env.KIND" not in likely(repo, examples)
    assert likely(repo, {"Dockerfile": "RUN cp env-example-sql .env"})["env.KIND"] == "sql"
