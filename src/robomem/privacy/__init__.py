"""Privacy rules: what may be recorded, who may be told what, and how records are erased."""
