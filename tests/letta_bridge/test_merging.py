from hypothesis import given, strategies as st

from solid_memory_letta.code.notes import merge_file
from solid_memory_letta.merging import added_lines, likeliest_base, merge_lines

lines = st.lists(st.sampled_from([f"fact {letter}" for letter in "abcdefgh"]), unique=True)
texts = lines.map("\n".join)


@given(st.none() | texts, texts, texts)
def test_a_merge_loses_no_added_line_and_invents_none(base, ours, theirs):
    old, one, other = (set((text or "").splitlines()) for text in (base, ours, theirs))
    merged, _ = merge_lines(base, ours, theirs)
    assert (one | other) - old <= set(merged.splitlines()) - {""} <= one | other


def test_both_versions_of_a_line_stay_under_its_heading():
    versions = (f"# Home\n{town}\n\n# Food\nTea\n" for town in ("Oslo", "Paris", "Bergen"))
    assert merge_lines(*versions) == ("# Home\nParis\nBergen\n\n# Food\nTea\n", True)


@given(texts, texts)
def test_nothing_that_is_to_go_is_kept(text, gone):
    assert not set(added_lines(text, [gone]).splitlines()) & set(gone.splitlines())


@given(texts, texts)
def test_a_line_added_to_either_version_is_traced_to_it(older, newer):
    bases = [{"text": older}, {"text": newer}]
    assert likeliest_base(bases, f"{older}\nsomething else") == bases[0]
    assert likeliest_base(bases, newer) == bases[1]


@given(*[st.tuples(st.sampled_from("xy"), st.sampled_from("xyz"), texts)] * 3)
def test_merged_front_matter_has_each_key_once(base, ours, theirs):
    files = ("---\nname: {}\ndescription: {}\n---\n{}".format(*e) for e in (base, ours, theirs))
    merged, _ = merge_file(*files)
    keys = [line.split(":")[0] for line in merged.split("\n")[:4]]
    assert keys == ["---", "name", "description", "---"]
