# Which smoke sensor trips most often? Packets hop along a valley from a gateway at its mouth.
name: valley
query: {find: highest}
budget: {sensing: 60, travel: 120}        # readings, and expected transmissions
travel:
  model: mesh
  links: links.csv
  start: gateway
  relay: false                            # true passes the query from node to node
defaults:
  prior: {kind: beta}                     # readings are 0 or 1; a and b are columns of nodes.csv
nodes: nodes.csv
