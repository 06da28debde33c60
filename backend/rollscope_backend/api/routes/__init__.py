"""One module for each subject. The app includes the `router` of every module here.

A route validates its input, calls one service function and returns a typed reply.
"""
