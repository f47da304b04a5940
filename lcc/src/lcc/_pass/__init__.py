"""The pass: context, ranking, selection, edits, check, report. `run` puts them in order."""
