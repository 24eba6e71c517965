"""What a plugin may use besides `codegenie` itself. These names can change in any release."""

# The seams, which `codegenie.plugins.hooks` describes, and the values that they exchange.
from codegenie.advisories.advisory import is_malware
from codegenie.advisories.ranges import Ecosystem
from codegenie.advisories.settings import ScanSettings
from codegenie.advisories.store import AdvisoryStore
from codegenie.plugins.context import Inferred, RunContext
from codegenie.plugins.hooks import Bundler, ChangelogSource
from codegenie.plugins.hooks import Diagnosis, Doctor, EvidenceSource, InventoryReader, Lazy
from codegenie.plugins.hooks import Planner, ProjectFinder, Scout
from codegenie.plugins.hooks import SettingFlag, SettingsSource, Upgrader
from codegenie.plugins.inventory import Component
from codegenie.plugins.inventory import Dependency, Exemption, Inventory, Unchecked, Unscanned
from codegenie.plugins.loading import providers
from codegenie.plugins.review import BreakingChange, Bundle, Changelog, Rebuild
from codegenie.plugins.scopes import REMEDIATION, is_excluded, projects_at, provider
from codegenie.plugins.upgrades import Cleanup
from codegenie.plugins.upgrades import Evidence, Move, Obstacle, Plan, Refused, Upgrade, UseSite
from codegenie.scan.delta import vulnerability_delta

# For a command of its own.
from codegenie.cli import options
from codegenie.cli.gating import gate_flags, run_gate
from codegenie.cli.output import live_progress, print_json, print_text
from codegenie.gate.judge import GateOptions, gate_context, judge, judge_project
from codegenie.gate.projects import nested_projects, shows_nothing
from codegenie.gate.verify import choose_sides
from codegenie.git.branch import check_branch, write_branch
from codegenie.git.patch import MAX_PATCH_BYTES
from codegenie.report.as_json import verify_document
from codegenie.report.documents import Versioned, document_from
from codegenie.report.documents.verify import VerifyDocument
from codegenie.report.verify_text import explanation, verify_text

# Processes, files, git, the cache and text.
from codegenie.cache import cache_key, cached_folder, download_store, load_bytes, store_bytes
from codegenie.errors import OutOfMemory
from codegenie.exec import BinaryNotAllowed, BinaryNotFound, SubprocessJail, run, select_jail
from codegenie.exec.allowed import locate
from codegenie.exec.cores import background_work, cores, spare_cores
from codegenie.exec.job import Loopback, Overlays
from codegenie.exec.logs import append_to_log
from codegenie.exec.loopback import open_loopback
from codegenie.exec.overlays import mount_overlays
from codegenie.exec.process import end_thread, work_for
from codegenie.exec.server import Server
from codegenie.files import MAX_NESTING, ROOT, decode, parse_json_object
from codegenie.files import read_within, refuse_conflict, remove, resolve, write_atomically
from codegenie.fix.repair.secrets import REDACTED, Redactor
from codegenie.gate.settings import SETTINGS_FILE, JailSettings, load_settings
from codegenie.gate.state import STATE_FOLDER, state_folder
from codegenie.git import Repository, changes_between, open_repository
from codegenie.git.command import Git
from codegenie.git.snapshot import MAX_FILE_BYTES
from codegenie.llm.keys import KEY_VARIABLES
from codegenie.text import Progress, first_few, ignore, one_line, plural, printable, tail
