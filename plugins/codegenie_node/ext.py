"""What the plugins for package managers and images may use of the Node plugin."""

from codegenie_node.lockfile_rules import mismatch
from codegenie_node.lockfile_rules.registries import host_of
from codegenie_node.managers.dependency_scripts import install_commands
from codegenie_node.managers.download import Download, Downloaded, MappedToolchain
from codegenie_node.managers.protocol import PackageManager, ReleaseAge, manager_plugin
from codegenie_node.project.lockfile import LOCKFILES
from codegenie_node.managers.protocol import Mismatch, manager_of
from codegenie_node.managers.registry import Release
from codegenie_node.managers.release import EXACT_VERSION, declared_version, release_toolchain
from codegenie_node.managers.toolchain import Node, StepFailed, Toolchain, Tools, npm_flags
from codegenie_node.planner.editor import address_of
from codegenie_node.planner.editor import LockEditor, Relock
from codegenie_node.planner.graph import Graph, Use
from codegenie_node.planner.lock_format import Forced, Setting
from codegenie_node.planner.picker import Need, Picker
from codegenie_node.planner.remedies import Pin
from codegenie_node.planner.text_edits import as_original, range_of, rewrite_json
from codegenie_node.planner.text_edits import with_range, with_settings
from codegenie_node.project import npmrc, shims
from codegenie_node.project.formats import key_line, object_lines, parse_jsonc, parse_yaml_mapping
from codegenie_node.project.formats import parse_toml
from codegenie_node.project.local_files import own_text, places
from codegenie_node.project.lockfile import Edge, EdgeKind, LockedPackage, Lockfile
from codegenie_node.project.lockfile import Source, linked_package, normal_folder, source_of
from codegenie_node.project.manager_settings import SettingsFilter, parse_settings, table
from codegenie_node.project.manager_settings import remove_settings_files, settings_paths
from codegenie_node.project.manifest import MANIFEST, PNPM_WORKSPACE, SECTIONS, Manifest
from codegenie_node.project.manifest import is_workspace, manifests, patterns_in, read_manifest
from codegenie_node.project.semver import intersects, is_newer, is_version, satisfies, version_key
from codegenie_node.project.semver import is_range, lowest_versions
from codegenie_node.project.spec import git_repository, parse_spec, split_name
from codegenie_node.project.variables import expanded, variable
from codegenie_node.project.walk import leaves, reach
from codegenie_node.runtime.node import Runtime, find_node, users_tools
from codegenie_node.runtime.services.protocol import Instance, Service
from codegenie_node.source import shell
