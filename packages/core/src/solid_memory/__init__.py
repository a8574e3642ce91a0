"""One agent memory that its user owns: RDF in a Solid pod or a local folder."""

from typing import TYPE_CHECKING

from solid_memory.lazy import lazy_exports

if TYPE_CHECKING:
    from solid_memory.backends.local import LocalBackend
    from solid_memory.backends.pod.looks import one_look
    from solid_memory.backends.protocol import ABSENT, Backend, BackendOptions, Change
    from solid_memory.backends.replica import Replica
    from solid_memory.backends.resource import Resource, make_resource
    from solid_memory.cli.output import printable
    from solid_memory.cli.serving import serve_app
    from solid_memory.cli.session import open_store
    from solid_memory.embedders.onnx import OnnxEmbedder
    from solid_memory.embedders.openai import OpenAIEmbedder
    from solid_memory.errors import (
        AccessError,
        ConflictError,
        DeniedError,
        DocumentError,
        IndeterminateError,
        InvalidInputError,
        LimitError,
        NotFoundError,
        PluginError,
        PolicyError,
        RedirectError,
        ScopeError,
        SolidMemoryError,
        StorageError,
    )
    from solid_memory.files.copying import copy_store
    from solid_memory.files.diff import file_diff
    from solid_memory.files.folder.synced import Synced, SyncedFolder
    from solid_memory.files.memory import FileCommit, FileMemory
    from solid_memory.files.projects import owner_of
    from solid_memory.files.service.client import FileClient
    from solid_memory.files.wire import FileLimits, Intent, Owner, Receipt, Revision, Snapshot
    from solid_memory.forks import freed_lock
    from solid_memory.formats.exporting import Exported, export_memories
    from solid_memory.formats.imported import Imported
    from solid_memory.formats.importing import import_memories
    from solid_memory.formats.jsonstream import first_key, json_records
    from solid_memory.formats.plain import time_of
    from solid_memory.formats.protocol import (
        AdapterRecord,
        Contents,
        Document,
        Entry,
        Invalid,
        LeftOut,
        Source,
    )
    from solid_memory.formats.validation import MODEL_SHAPES, validate_store
    from solid_memory.model.data import Memory, MemoryData
    from solid_memory.model.document import serialize_memory
    from solid_memory.model.graph import MemoryItem, build_memory, parse_memory
    from solid_memory.model.iri import memory_subject
    from solid_memory.model.merge import merge_text
    from solid_memory.model.users import OWNER, in_tenant, literal_user, split_tenant, stored_user
    from solid_memory.model.vocab import MEM, MEMORY_ITEM
    from solid_memory.plugins.hookspecs import Format, PersonalData, Write, hookimpl
    from solid_memory.plugins.registry import get_plugins
    from solid_memory.progress import Progress
    from solid_memory.search.filters import compile_filter
    from solid_memory.search.query import Query, search_memories
    from solid_memory.solid.discovery import find_store
    from solid_memory.solid.login.auth import SolidAuth
    from solid_memory.solid.type_index import TypeRegistration
    from solid_memory.store.annexes import Annex, Annexes
    from solid_memory.store.asynchronous import AsyncMemoryStore
    from solid_memory.store.belonging import UserRecords
    from solid_memory.store.browsing import Page
    from solid_memory.store.memory_store import MemoryStore
    from solid_memory.store.ordering import CallOrder
    from solid_memory.store.problems import Problem
    from solid_memory.store.recall import Hit
    from solid_memory.store.timeline import Period
    from solid_memory.store.user_erasure import ErasureReceipt, UnclaimedError, UnclaimedRecord
    from solid_memory.view.copying import Copied
    from solid_memory.view.fleet import Fleet, StoreFor, open_stores
    from solid_memory.view.mapping import Draft, RecordMapping
    from solid_memory.view.moving import Moved
    from solid_memory.view.values import ANY_USER, Delete, Put, Record, Scope
    from solid_memory.view.view import View
    from solid_memory.view.views import Views
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "backends.local": ["LocalBackend"],
            "backends.pod.looks": ["one_look"],
            "backends.protocol": ["ABSENT", "Backend", "BackendOptions", "Change"],
            "backends.replica": ["Replica"],
            "backends.resource": ["Resource", "make_resource"],
            "cli.serving": ["serve_app"],
            "cli.session": ["open_store"],
            "errors": [
                "AccessError",
                "ConflictError",
                "DeniedError",
                "DocumentError",
                "IndeterminateError",
                "InvalidInputError",
                "LimitError",
                "NotFoundError",
                "PluginError",
                "PolicyError",
                "RedirectError",
                "ScopeError",
                "SolidMemoryError",
                "StorageError",
            ],
            "model.data": ["Memory", "MemoryData"],
            "model.document": ["serialize_memory"],
            "model.graph": ["MemoryItem", "build_memory", "parse_memory"],
            "model.iri": ["memory_subject"],
            "model.vocab": ["MEM", "MEMORY_ITEM"],
            "plugins.hookspecs": ["Format", "PersonalData", "Write", "hookimpl"],
            "plugins.registry": ["get_plugins"],
            "progress": ["Progress"],
            "search.filters": ["compile_filter"],
            "search.query": ["Query", "search_memories"],
            "solid.type_index": ["TypeRegistration"],
            "store.annexes": ["Annex", "Annexes"],
            "store.asynchronous": ["AsyncMemoryStore"],
            "store.ordering": ["CallOrder"],
            "store.problems": ["Problem"],
            "store.memory_store": ["MemoryStore"],
            "store.recall": ["Hit"],
            "view.mapping": ["Draft", "RecordMapping"],
            "view.moving": ["Moved"],
            "view.values": ["ANY_USER", "Delete", "Put", "Record", "Scope"],
            "embedders.onnx": ["OnnxEmbedder"],
            "embedders.openai": ["OpenAIEmbedder"],
            "solid.login.auth": ["SolidAuth"],
            "solid.discovery": ["find_store"],
            "view.copying": ["Copied"],
            "view.fleet": ["Fleet", "StoreFor", "open_stores"],
            "view.views": ["Views"],
            "model.merge": ["merge_text"],
            "cli.output": ["printable"],
            "files.copying": ["copy_store"],
            "files.memory": ["FileCommit", "FileMemory"],
            "files.wire": ["FileLimits", "Intent", "Owner", "Receipt", "Revision", "Snapshot"],
            "files.diff": ["file_diff"],
            "files.folder.synced": ["Synced", "SyncedFolder"],
            "files.service.client": ["FileClient"],
            "model.users": ["OWNER", "in_tenant", "literal_user", "split_tenant", "stored_user"],
            "store.belonging": ["UserRecords"],
            "store.user_erasure": ["ErasureReceipt", "UnclaimedError", "UnclaimedRecord"],
            "store.browsing": ["Page"],
            "store.timeline": ["Period"],
            "formats.importing": ["import_memories"],
            "formats.imported": ["Imported"],
            "formats.exporting": ["export_memories", "Exported"],
            "formats.validation": ["validate_store", "MODEL_SHAPES"],
            "formats.protocol": [
                "Source",
                "Entry",
                "Document",
                "AdapterRecord",
                "Invalid",
                "LeftOut",
                "Contents",
            ],
            "formats.jsonstream": ["first_key", "json_records"],
            "formats.plain": ["time_of"],
            "forks": ["freed_lock"],
            "files.projects": ["owner_of"],
            "view.view": ["View"],
        },
    )

__all__ = [
    "ABSENT",
    "ANY_USER",
    "MEM",
    "MEMORY_ITEM",
    "MODEL_SHAPES",
    "OWNER",
    "AccessError",
    "AdapterRecord",
    "Annex",
    "Annexes",
    "AsyncMemoryStore",
    "Backend",
    "BackendOptions",
    "CallOrder",
    "Change",
    "ConflictError",
    "Contents",
    "Copied",
    "Delete",
    "DeniedError",
    "Document",
    "DocumentError",
    "Draft",
    "Entry",
    "ErasureReceipt",
    "Exported",
    "FileClient",
    "FileCommit",
    "FileLimits",
    "FileMemory",
    "Fleet",
    "Format",
    "Hit",
    "Imported",
    "IndeterminateError",
    "Intent",
    "Invalid",
    "InvalidInputError",
    "LeftOut",
    "LimitError",
    "LocalBackend",
    "Memory",
    "MemoryData",
    "MemoryItem",
    "MemoryStore",
    "Moved",
    "NotFoundError",
    "OnnxEmbedder",
    "OpenAIEmbedder",
    "Owner",
    "Page",
    "Period",
    "PersonalData",
    "PluginError",
    "PolicyError",
    "Problem",
    "Progress",
    "Put",
    "Query",
    "Receipt",
    "Record",
    "RecordMapping",
    "RedirectError",
    "Replica",
    "Resource",
    "Revision",
    "Scope",
    "ScopeError",
    "Snapshot",
    "SolidAuth",
    "SolidMemoryError",
    "Source",
    "StorageError",
    "StoreFor",
    "Synced",
    "SyncedFolder",
    "TypeRegistration",
    "UnclaimedError",
    "UnclaimedRecord",
    "UserRecords",
    "View",
    "Views",
    "Write",
    "build_memory",
    "compile_filter",
    "copy_store",
    "export_memories",
    "file_diff",
    "find_store",
    "first_key",
    "freed_lock",
    "get_plugins",
    "hookimpl",
    "import_memories",
    "in_tenant",
    "json_records",
    "lazy_exports",
    "literal_user",
    "make_resource",
    "memory_subject",
    "merge_text",
    "one_look",
    "open_store",
    "open_stores",
    "owner_of",
    "parse_memory",
    "printable",
    "search_memories",
    "serialize_memory",
    "serve_app",
    "split_tenant",
    "stored_user",
    "time_of",
    "validate_store",
]
