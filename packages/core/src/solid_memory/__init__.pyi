from .backends.cache import Cache as Cache
from .backends.protocol import (
    ABSENT as ABSENT,
    AccessControl as AccessControl,
    Backend as Backend,
    BackendOptions as BackendOptions,
    Change as Change,
    Changed as Changed,
    CollectionInfo as CollectionInfo,
    Diagnostics as Diagnostics,
    Finding as Finding,
    Offline as Offline,
    Parallel as Parallel,
    Remote as Remote,
    Resources as Resources,
    Scrubbable as Scrubbable,
)
from .backends.refresh_scope import one_look as one_look
from .backends.resource import Resource as Resource, make_resource as make_resource
from .backends.sqlite.backend import LocalBackend as LocalBackend
from .backends.sqlite.replica import Replica as Replica
from .cli.output import printable as printable
from .cli.serving import serve_app as serve_app
from .cli.session import open_store as open_store
from .errors import (
    AccessError as AccessError,
    ConflictError as ConflictError,
    DeniedError as DeniedError,
    DocumentError as DocumentError,
    IndeterminateError as IndeterminateError,
    InvalidInputError as InvalidInputError,
    LimitError as LimitError,
    NotFoundError as NotFoundError,
    PluginError as PluginError,
    PolicyError as PolicyError,
    RedirectError as RedirectError,
    ScopeError as ScopeError,
    SolidMemoryError as SolidMemoryError,
    StorageError as StorageError,
)
from .files.diff import file_diff as file_diff
from .files.folder.synced import Synced as Synced, SyncedFolder as SyncedFolder
from .files.memory import FileCommit as FileCommit, FileMemory as FileMemory
from .files.projects import owner_of as owner_of
from .files.service.client import FileClient as FileClient
from .files.wire import (
    FileLimits as FileLimits,
    Intent as Intent,
    Owner as Owner,
    Receipt as Receipt,
    Revision as Revision,
    Snapshot as Snapshot,
)
from .forks import freed_lock as freed_lock
from .lazy import lazy_exports as lazy_exports
from .model.data import Memory as Memory, MemoryData as MemoryData
from .model.document import serialize_memory as serialize_memory
from .model.graph import (
    MemoryItem as MemoryItem,
    build_memory as build_memory,
    parse_memory as parse_memory,
)
from .model.iri import memory_subject as memory_subject
from .model.mapping import Draft as Draft, Put as Put, RecordMapping as RecordMapping
from .model.merge import merge_text as merge_text
from .model.turns import (
    TurnInfo as TurnInfo,
    conversation_iri as conversation_iri,
    turn_info as turn_info,
)
from .model.users import (
    OWNER as OWNER,
    in_tenant as in_tenant,
    literal_user as literal_user,
    split_tenant as split_tenant,
    stored_user as stored_user,
)
from .model.vocab import MEM as MEM, MEMORY_ITEM as MEMORY_ITEM
from .model.zones import in_timezone as in_timezone, in_user_zone as in_user_zone
from .plugins.formats import (
    AdapterRecord as AdapterRecord,
    Contents as Contents,
    Document as Document,
    Entry as Entry,
    Invalid as Invalid,
    LeftOut as LeftOut,
    Source as Source,
)
from .plugins.hookspecs import (
    Format as Format,
    PersonalData as PersonalData,
    Write as Write,
    hookimpl as hookimpl,
)
from .plugins.registry import get_plugins as get_plugins
from .progress import Progress as Progress
from .recall.browsing import Page as Page
from .recall.conditions import compile_filter as compile_filter
from .recall.embedders.onnx import OnnxEmbedder as OnnxEmbedder
from .recall.embedders.openai import OpenAIEmbedder as OpenAIEmbedder
from .recall.excerpts import excerpt as excerpt
from .recall.query import Query as Query, search_memories as search_memories
from .recall.request import Results as Results
from .recall.searcher import Hit as Hit
from .recall.timeline import Period as Period
from .repository.annexes import Annex as Annex, Annexes as Annexes
from .repository.belonging import UserRecords as UserRecords
from .repository.problems import Problem as Problem
from .repository.user_erasure import (
    ErasureReceipt as ErasureReceipt,
    UnclaimedError as UnclaimedError,
    UnclaimedRecord as UnclaimedRecord,
)
from .solid.discovery import find_store as find_store
from .solid.login.auth import SolidAuth as SolidAuth
from .solid.type_index import TypeRegistration as TypeRegistration
from .store.asynchronous import AsyncMemoryStore as AsyncMemoryStore
from .store.fleet import Fleet as Fleet, StoreFor as StoreFor, open_stores as open_stores
from .store.memory_store import MemoryStore as MemoryStore
from .store.messages import Turn as Turn
from .store.moving import Moved as Moved
from .store.ordering import CallOrder as CallOrder
from .store.values import (
    ANY_USER as ANY_USER,
    AppEmbedder as AppEmbedder,
    Delete as Delete,
    Record as Record,
    Scope as Scope,
)
from .store.view import View as View
from .store.views import Views as Views
from .transfer.copying import Copied as Copied
from .transfer.exporting import Exported as Exported, export_memories as export_memories
from .transfer.formats.jsonstream import first_key as first_key, json_records as json_records
from .transfer.formats.plain import time_of as time_of
from .transfer.imported import Imported as Imported
from .transfer.importing import import_memories as import_memories
from .transfer.store_copy import copy_store as copy_store
from .transfer.validation import MODEL_SHAPES as MODEL_SHAPES, validate_store as validate_store
