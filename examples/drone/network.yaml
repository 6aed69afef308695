# Which soil probe is driest? A drone flies a round trip and reads each probe as it hovers.
name: vineyard
query: {find: lowest, unit: "% moisture"}
budget: {sensing: 45, travel: 1800}       # readings, and metres of flight
travel: {model: globe, start: [44.9, -0.16], return: true}
defaults:
  cost: [3, 1]                            # the first reading of a visit includes the warm-up
  prior: {kind: normal, noise: 2}         # each probe's mean and sd are columns of nodes.csv
  valid: [0, 100]
nodes: nodes.csv
