"""A web view in which the store's owner browses, edits, forgets and erases memories."""
