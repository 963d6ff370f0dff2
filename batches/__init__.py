"""One piece of work on many files. This side needs no bpy; axiom_addon/session/batch_process.py is the other."""
