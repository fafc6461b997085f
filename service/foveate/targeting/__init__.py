"""Finding targets and following them, from glimpses alone.

`acquisition` and `tracking` are the simulations of Dubuque et al.; `templates` and `video` do the
same two jobs on real pictures and clips.
"""
