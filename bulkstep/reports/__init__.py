"""Plots, the HTML report, the facts that `bulkstep info` shows, and the `--stats` file.

Values become histograms on the ranks that hold them (`tables.histograms`), histograms become charts, which are small
and the same on every rank (`charts`), and only `drawing` knows matplotlib, which loads when the first chart is drawn.
"""
