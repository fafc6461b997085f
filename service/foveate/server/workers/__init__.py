"""The processes that decode, infer and encode.

The server's own process holds every socket, the one ledger and the limits, and does no work on
pixels. `pool` hands each job to a `process`, in which `worker` runs it. `jobs` has the routes'
work, and `costs` says how large a job is. A worker imports no web framework.
"""
