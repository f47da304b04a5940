"""`lcc trial`, the answer test.

`cases`   cuts sessions, with `conversation` (what is sent), `compacted` (the pass) and `questions`.
`run`     takes each case through the `arms`, with `faults` and the `journal`. `pooling` reports.
`routes`  reach the model: through a client, or by `calling` an `endpoint` in one of the `apis`.
"""
