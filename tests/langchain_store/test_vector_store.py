import pytest
from langchain_core.documents import Document
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_tests.integration_tests import (
    RetrieversIntegrationTests,
    VectorStoreIntegrationTests,
)
from langgraph.store.base import ensure_embeddings

from solid_memory import InvalidInputError
from solid_memory_langchain import SolidVectorStore
from tests.support.doubles import WordEmbedder

EMBEDDINGS = ensure_embeddings(WordEmbedder())
TEXTS = ["green tea", "green tea please", "tea and a red cake", "a red bicycle"]


class TestStandardSuite(VectorStoreIntegrationTests):
    @pytest.fixture
    def vectorstore(self, store):
        return SolidVectorStore(self.get_embeddings(), store, user="alice")


class TestStandardRetrieverSuite(RetrieversIntegrationTests):
    retriever_query_example = "tea"
    retriever_constructor_params = property(lambda self: {})

    @pytest.fixture(autouse=True)
    def _filled(self, store):
        self.documents = SolidVectorStore.from_texts(TEXTS, EMBEDDINGS, location=store)

    @property
    def retriever_constructor(self):
        return lambda **options: self.documents.as_retriever(search_kwargs=options)


def test_it_ranks_as_the_built_in_store(store):
    documents = [Document(text, id=str(n), metadata={"n": n}) for n, text in enumerate(TEXTS)]
    ours = SolidVectorStore.from_documents(documents, EMBEDDINGS, location=store)
    theirs = InMemoryVectorStore.from_documents(documents, EMBEDDINGS)
    found, expected = (each.similarity_search_with_score("green tea") for each in (ours, theirs))
    assert [document for document, _ in found] == [document for document, _ in expected]
    assert [score for _, score in found] == pytest.approx([score for _, score in expected])
    mixed = {"k": 2, "lambda_mult": 0.3}
    assert ours.search("green tea", "mmr", **mixed) == theirs.search("green tea", "mmr", **mixed)
    assert (
        ours.search("green tea", "similarity_score_threshold", score_threshold=0.5)
        == (documents[:2])
    )
    for odd in ({"n": {"$in": [1, 3]}}, lambda document: document.metadata["n"] % 2):
        assert ours.similarity_search("green tea", 1, filter=odd) == [documents[1]]


def test_documents_are_shared_only_for_a_user_and_ids_never_collide(store):
    def documents(user):
        return SolidVectorStore(EMBEDDINGS, store, user=user)

    def found(user):
        return [each.page_content for each in documents(user).similarity_search("tea")]

    store.create("tea", user="alice")
    for user in ("alice", "bob", None):
        documents(user).add_texts([f"tea of {user}"], ids=["same"])
    assert [found(user) for user in ("alice", "bob", None)] == [
        *(["tea", "tea of alice"], ["tea of bob"], ["tea of None"])
    ]
    with pytest.raises(InvalidInputError, match="delete_collection"):
        documents("alice").delete()
    documents("alice").delete_collection()
    assert (found("alice"), len(store.all())) == (["tea"], 3)
