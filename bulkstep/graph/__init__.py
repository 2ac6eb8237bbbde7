"""One rank's share of a graph: its vertices, its edges in several layouts, and the routes to other ranks.

A vertex goes by four words:

name     what the user calls it: an integer or text. Messages and options say "id" for it, as users do.
id       its position among all names in order, 0 to n-1. The same on any number of ranks.
slot     its position on a rank. A rank's own vertices come first; its ghosts, the other ranks' vertices that its
         edges lead to, follow.
address  its owner's first address plus its slot there, so that each rank owns one range of addresses.
"""
