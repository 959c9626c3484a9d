import os

# What uncanny.load builds is kept with the other clients' builds, and not among the user's own.
if "UNCANNY_CLIENTS" in os.environ:
    os.environ["UNCANNY_CACHE"] = os.path.join(os.environ["UNCANNY_CLIENTS"], "cache")
