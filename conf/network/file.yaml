# A real network.
_target_: nsum.simulate.graph_from_files
edges: null   # an edge list
groups: null  # a table of nodes and their labels
hidden: null  # the label of the hidden group; without it the group is drawn at random
directed: false
