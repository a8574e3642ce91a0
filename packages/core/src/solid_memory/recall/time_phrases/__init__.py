"""The phrases that name a time: their tables, how they are found, and the periods they mean."""
