"""Each test of the backend suite fails a backend with one fault."""

import shutil
import time
from contextlib import suppress
from functools import partial

import pytest

from solid_memory import ABSENT, Change
from solid_memory.testing import BackendSuite
from tests.suites import checks
from tests.suites.bucket import BucketBackend, InBucket

WRONG = []
caught_by = partial(checks.caught_by, WRONG)


def misreading(name, misread):
    """A backend that makes each change with the fields that `misread` gives."""

    def make(self, change):
        return BucketBackend.make(self, change._replace(**misread(change)))

    return type(name, (BucketBackend,), {"make": make})


caught_by("absent_only_creates")(
    misreading("IgnoresAbsent", lambda c: {"expect": None} if c.expect == ABSENT else {})
)
caught_by("an_etag_must_be_the_current_one", "an_etag_does_not_match_what_was_removed")(
    misreading("IgnoresEtags", lambda c: {} if c.expect == ABSENT else {"expect": None})
)
caught_by("a_removal_has_conditions_too")(
    misreading("RemovesRegardless", lambda c: {} if c.resource else {"expect": None})
)
caught_by("a_write_with_no_condition_replaces", "a_removal_can_be_repeated_and_frees_the_name")(
    misreading("NeverReplaces", lambda c: {"expect": c.expect or ABSENT})
)
for field, empty, test in (
    ("unless", None, "unless_refuses_once_the_other_exists"),
    ("attach", (), "attach_and_then_are_stored"),
    ("then", (), "attach_and_then_are_stored"),
    ("remove", (), "remove_comes_last_and_allows_missing_names"),
    ("sweep", (), "sweep_removes_by_prefix_whoever_wrote"),
):
    caught_by(test)(misreading(f"Ignores{field.title()}", lambda _, to={field: empty}: to))


@caught_by("all_handles_have_one_container_url")
class HasNoContainer(BucketBackend):
    base = "https://bucket.invalid/memories"


@caught_by("a_new_location_is_empty")
class InventsResources(BucketBackend):
    def read(self, name):
        return super().read(name) or b""


@caught_by("resources_come_back_exactly")
class StoresText(BucketBackend):
    def set(self, name, resource):
        body = resource.body.decode(errors="replace").encode()
        super().set(name, resource._replace(body=body))


@caught_by("a_refused_change_leaves_no_trace")
class KeepsAttachments(BucketBackend):
    def make(self, change):
        for resource in change.attach:
            self.set(resource.name, resource)
        return super().make(change)


@caught_by("a_change_that_discloses_nothing_is_made_too")
class SkipsHousekeeping(BucketBackend):
    def make(self, change):
        return not change.discloses or super().make(change)


@caught_by("each_change_of_a_batch_has_its_own_result")
class AllOrNothing(BucketBackend):
    def commit(self, changes):
        return super().commit(changes) if all(map(self.holds, changes)) else [False] * len(changes)


@caught_by("a_commit_is_in_the_resources_at_once")
class WritesPastItsReplica(BucketBackend):
    def set(self, name, resource):
        self.bucket.set(name, resource)


@caught_by("a_read_is_fresh_and_teaches_the_resources")
class ReadsItsReplica(BucketBackend):
    def read(self, name):
        return self.resources.get(name) or super().read(name)


@caught_by(
    "refresh_brings_another_handles_changes",
    "a_full_refresh_brings_anyones_changes",
    "a_search_sees_what_another_store_did",
)
class NeverRefreshes(BucketBackend):
    def refresh(self, *, full=False):
        pass


@caught_by("an_idle_refresh_leaves_the_counter")
class RelearnsEverything(BucketBackend):
    def learn(self, name, resource):
        self.resources.remove(name)
        super().learn(name, resource)


@caught_by(
    "a_commit_needs_no_close_and_outlasts_one",
    "a_store_opens_again_as_it_was",
    "files_keep_their_history",
)
class LosesAllOnClosing(BucketBackend):
    def close(self):
        for name in self.bucket.names():
            self.bucket.set(name, None)
        super().close()


@caught_by("an_erased_memory_stays_away")
class NeverRemoves(BucketBackend):
    def set(self, name, resource):
        if resource is not None:
            super().set(name, resource)


@caught_by("erased_text_is_in_no_file")
class KeepsVersions(BucketBackend):
    def set(self, name, resource):
        with suppress(FileNotFoundError):
            shutil.copy(self.bucket.folder / name, self.bucket.folder / "settings%2Fbackup")
        super().set(name, resource)


@caught_by(
    "of_racing_writes_one_wins",
    "of_racing_file_commits_one_wins",
    "racing_updates_of_different_fields_all_count",
)
class ChecksAndThenWrites(BucketBackend):
    def make(self, change):
        with self.bucket.lock:
            holds = self.holds(change)
        time.sleep(0.3)
        return holds and super().make(change._replace(expect=None))


@caught_by("whoever_sees_a_resource_finds_what_is_attached")
class AttachesLate(BucketBackend):
    def make(self, change):
        made = super().make(change._replace(attach=()))
        time.sleep(0.5)
        for resource in change.attach:
            super().make(Change(resource.name, resource))
        return made


class TestWrongBackends(InBucket, checks.fixtures_of(BackendSuite)):
    @pytest.mark.parametrize(("kind", "name"), WRONG)
    def test_the_fault_is_caught(self, kind, name, request):
        checks.assert_fails(BackendSuite, name, request)


def test_every_test_of_the_suite_catches_a_fault():
    assert {each.values[1] for each in WRONG} == checks.names_in(BackendSuite)
