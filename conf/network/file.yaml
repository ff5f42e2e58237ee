# A real network.
_target_: nsum.simulate.graph_from_files
edges: null   # an edge list
groups: null  # a table of nodes and their labels
column: null  # its column of labels, if not the first after the nodes
hidden: null  # the label of the hidden group; without it the group is drawn at random
directed: false
