"""The in-memory search index, which is derived from the stored resources and can be thrown away.

Memories are grouped into partitions, usually one for each user. Three kinds of number refer to a
memory's data. A slot is its place in its partition's arrays. A position is its place in a
`Selection`, which joins several partitions. A row is one of its passages or vectors.
"""
