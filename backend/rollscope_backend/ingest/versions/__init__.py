"""Which of a source's episodes count, given its versions; and undoing an import.

The answer is a function of the versions that stand. So an undo deletes some, and asks again.
"""
