"""What searches run on: partitions, postings, vectors and snapshots. All of it is derived."""
