"""Which spellings of a word find each other without a model. The cases are model-labelled."""

import unicodedata

import pytest

from solid_memory import MemoryData, MemoryStore, Scope, View
from solid_memory.index.vocabulary import Vocabulary
from tests.support.doubles import NoteMapping, files_holding

OTHERS = ["The invoice is due on receipt", "Her grandmother grew tomatoes", "Violins need rosin"]


@pytest.fixture
def words():
    with MemoryStore(":memory:", embedder=None) as store:
        store.create_many(map(MemoryData, OTHERS))
        yield store


def found(store, query, **filters):
    return [hit.memory.text for hit in store.recall(query, **filters)]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("Termin", "Zahnarzttermin am Montag"),
        ("Zahnarzt", "I have a Zahnarzttermin on Monday"),
        ("Arzt", "Zahnarzttermin am Montag"),
        ("Versicherung", "Meine Krankenversicherungsnummer"),
        ("Zahnarzttermin", "Termin beim Zahnarzt"),
        ("Arbeitszimmer", "Ein Zimmer für die Arbeit"),
        ("İstanbul", "İstanbul'da yaşıyorum"),
        ("İstanbul'da", "Istanbul"),
        ("user name", "Call getUserName first"),
        ("getUserName", "Call getUserName first"),
        ("getusername", "Call getUserName first"),
        ("getUserName", "Call get_user_name first"),
        ("server", "It extends HTTPServer"),
        ("iphone", "Has an iPhone"),
        ("iPhone", "has an iphone"),
        ("javascript", "Writes JavaScript"),
        (".NET", "Builds on ASP.NET"),
        ("C++", "Knows C/C++17"),
        ("C#", "我用C#写代码"),
        ("🍕", "Friday is🍕🍺 night"),
        ("👍", "Deal 👍🏽"),
        ("👍🏿", "Deal 👍"),
        ("❤", "Paris ❤️"),
        ("🇵🇱", "Home 🇩🇪🇵🇱"),
        ("zerved", "Tea is served"),
        ("restaurant", "A good restaurnt"),
    ],
)
def test_a_query_finds_another_spelling(words, query, text):
    words.create(text)
    assert found(words, query) == [text]


@pytest.mark.parametrize(
    "pair",
    [
        ("Kraków", "w Krakowie"),
        ("Warszawa", "w Warszawie"),
        ("Москва", "в Москве"),
        ("кот", "котом"),
        ("Київ", "Київі"),
        ("Katze", "Katzen"),
        ("Hund", "Hunden"),
        ("gatto", "gatti"),
        ("kitap", "kitaplar"),
        ("किताब", "किताबें"),
        *(("مدرسة", prefix + "مدرسة") for prefix in ("ال", "وال", "بال", "لل")),
        ("المدرسة", "بالمدرسة"),
        *(("בית", prefix + "בית") for prefix in "הובלמש"),
        ("עיתון", "העיתונים"),
    ],
)
def test_the_forms_of_a_word_find_each_other(pair):
    for query, text in (pair, pair[::-1]):
        with MemoryStore(":memory:", embedder=None) as store:
            store.create_many(map(MemoryData, [*OTHERS, text]))
            assert found(store, query) == [text]


@pytest.mark.parametrize("word", ["restaurant", "meeting", "allergic", "appointment", "kubernetes"])
def test_a_typo_is_forgiven_anywhere_in_a_word(words, word):
    words.create(text := f"About the {word}")
    for i in range(len(word)):
        start, end = word[:i], word[i + 1 :]
        swapped = start + end[:1] + word[i] + end[1:]
        for typo in (start + end, f"{start}q{end}", f"{start}q{word[i:]}", swapped):
            assert found(words, typo) == [text], typo


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("car", "A new carpet"),
        ("carp", "A new carpet"),
        ("carpet", "No pet in the car"),
        ("horse", "A big house"),
        ("trail", "The trial starts"),
        ("break", "Eats breakfast"),
        ("count", "A small country"),
        ("Maria", "Marta called"),
        ("¿Dónde está mi madre?", "Mi padre"),
        ("dgo", "A dog"),
        ("123457", "Order 123456"),
        ("ERR4021", "Failed with ERR4012"),
        ("qwertz_id", "The qwerty layout"),
        ("getUserNane", "Call getUserName"),
        ("F#", "A sharp knife, and C#"),
        (".NET", "A net for example.net"),
        ("🇵🇱", "Home 🇵🇹"),
        ("👍🏽", "Bye 👋🏽"),
    ],
)
def test_a_different_word_does_not_match(words, query, text):
    words.create(text)
    assert found(words, query) == []


def test_languages_that_differ_by_a_symbol_are_told_apart(words):
    names = ["C", "C#", "C++", "F#", ".NET"]
    words.create_many(MemoryData(f"Codes in {name}.") for name in names)
    for name in names:
        assert found(words, name) == [f"Codes in {name}."]


@pytest.mark.parametrize(
    ("query", "texts"),
    [
        ("Termin", ["Ein Termin am Montag", "Ein Zahnarzttermin am Montag"]),
        ("Katze", ["Die Katze ist hier", "Die Katzen sind hier"]),
        ("Kraków", ["Lubi Kraków", "Mieszka w Krakowie"]),
        ("java", ["Writes Java at work", "Writes JavaScript"]),
    ],
)
def test_an_exact_match_comes_before_an_approximate_one(words, query, texts):
    words.create_many(map(MemoryData, texts))
    hits = words.recall(query)
    assert [hit.memory.text for hit in hits] == texts
    assert hits[0].score > hits[1].score


def test_several_forms_count_as_one_word_of_the_query(words):
    texts = ["Termin Montag", "Zahnarzttermin Arzttermin Terminen Friseurtermin"]
    words.create_many(map(MemoryData, texts))
    assert found(words, "Termin Montag") == texts


def test_hidden_memories_change_no_match_and_no_score():
    def scores(*hidden):
        with MemoryStore(":memory:", embedder=None) as store:
            texts = [*OTHERS, "A good restaurant", "Zahnarzttermin", "Kraków"]
            store.create_many(MemoryData(text, user="ann") for text in texts)
            for text in hidden:
                store.create(text, user="bob")
                store.forget(store.create(text, user="ann").id)
            hits = [store.recall(q, user="ann") for q in ("resturant", "Termin", "Krakowie")]
            return [[(hit.memory.text, round(hit.score, 5)) for hit in each] for each in hits]

    assert all(scores())
    assert scores("resturant", "Der Termin ist nicht gut", "w Krakowie", "myTermin") == scores()


def test_new_words_are_found_and_erased_ones_leave_no_trace(tmp_path, monkeypatch):
    monkeypatch.setattr("solid_memory.index.index._MIN_UNSAVED_FOR_SNAPSHOT", 0)
    with MemoryStore(tmp_path, embedder=None) as store:
        store.create_many(map(MemoryData, OTHERS))
        assert found(store, "Termin") == []
        secret = store.create("Zahnarzttermin myZebrafink")
        assert found(store, "Termin") == [secret.text]
    with MemoryStore(tmp_path, embedder=None) as store:
        assert found(store, "zebrafink") == found(store, "Termin") == [secret.text]
        store.delete(secret.id)
        assert found(store, "Termin") == []
    assert not files_holding(b"zebrafink", tmp_path)
    assert not files_holding(b"zahnarzttermin", tmp_path)


def test_an_interrupted_update_of_the_vocabulary_is_discarded(words, monkeypatch):
    def interrupted(vocabulary, terms):
        vocabulary._forwards.reverse()
        raise KeyboardInterrupt

    assert found(words, "Termin") == []
    words.create("Terminkalender")
    with monkeypatch.context() as patch:
        patch.setattr(Vocabulary, "add", interrupted)
        with pytest.raises(KeyboardInterrupt):
            words.recall("Termin")
    assert found(words, "Termin") == ["Terminkalender"]


@pytest.mark.parametrize(
    ("query", "answer", "chatter"),
    [
        ("Wo ist meine Brille?", "Brille im Auto", "Wo ist meine Mutter"),
        ("¿Cuál es mi mes favorito?", "Mayo, buen mes", "Cuál es mi casa"),
        ("Где моя машина?", "Машина в гараже", "Где моя сестра"),
        ("أين هي السيارة؟", "السيارة هنا", "أين هي أختي"),
        ("मेरी गाड़ी कहाँ है?", "गाड़ी बाहर", "मेरी बहन कहाँ है"),
        ("我的猫在哪里？", "猫很胖", "我的书在哪里"),
        ("私の猫はどこですか", "猫が好き", "私の本はどこですか"),
    ],
)
def test_the_function_words_of_other_languages_match_nothing(words, query, answer, chatter):
    words.create_many(map(MemoryData, (answer, chatter)))
    assert found(words, query) == [answer]


@pytest.mark.parametrize("word", ["die", "son", "war"])
def test_they_stay_words_in_an_english_query(words, word):
    words.create(text := f"One {word}")
    assert found(words, f"What about the {word} in Spain?") == [text]


@pytest.mark.parametrize("stored", ["NFC", "NFD"])
@pytest.mark.parametrize("asked", ["NFC", "NFD", "NFKC"])
def test_substring_search_ignores_the_unicode_form(words, stored, asked):
    made = words.create(unicodedata.normalize(stored, "Das Café im Ofﬁce, 한국"))
    part = unicodedata.normalize(asked, "CAFÉ im ofﬁce, 한")
    assert words.search(text=part) == words.browse(text=part).memories == [made]


def test_browsing_ignores_the_case_and_spacing_of_tags_but_search_does_not(words):
    made = [words.create(tag, keywords=[tag]) for tag in ("Health Care", "healthcare", "health")]
    assert {m.id for m in words.browse(keywords=[" health  CARE"]).memories} == {
        made[0].id,
        made[1].id,
    }
    assert words.browse(keywords=["care"]).total == 0
    assert words.search(keywords=["healthcare"]) == [made[1]]


def test_ieq_gives_the_same_records_once_its_field_is_indexed(words):
    view = View(words, "notes", mapping=NoteMapping())
    for n in range(70):
        view.put(("c",), str(n), {"note": f"n{n}", "tags": ["To Do" if n == 7 else "done", n]})
    scope = Scope(("c",), where={"tags": {"$some": {"$ieq": "todo"}}})
    assert [[record.key for record in view.list(scope)] for _ in range(3)] == [["7"]] * 3
