# Which bench of a greenhouse is hottest? The station calls each node by radio.
# The priors are made up, by examples/generate.py.
name: greenhouse
query: {find: highest, unit: degC}
schedule: {every: 15m}
budget: {total: 20}
travel: {model: star, start: [0, 7]}
defaults: {cost: 1, wake: 0.5, valid: [-20, 70]}
nodes:
  - {id: a1, at: [5, 1], prior: {kind: normal, mean: 26.1, sd: 0.9, noise: 0.9}}
  - {id: a2, at: [10, 1], prior: {kind: normal, mean: 26.2, sd: 1.4, noise: 0.9}}
  - {id: a3, at: [15, 1], prior: {kind: normal, mean: 25.0, sd: 0.8, noise: 0.9}}
  - {id: a4, at: [20, 1], prior: {kind: normal, mean: 25.5, sd: 0.9, noise: 0.9}}
  - {id: a5, at: [25, 1], prior: {kind: normal, mean: 25.6, sd: 1.7, noise: 0.9}}
  - {id: a6, at: [30, 1], prior: {kind: normal, mean: 25.6, sd: 0.7, noise: 0.9}}
  - {id: b1, at: [5, 5], prior: {kind: normal, mean: 25.1, sd: 0.7, noise: 0.9}}
  - {id: b2, at: [10, 5], prior: {kind: normal, mean: 25.0, sd: 1.6, noise: 0.9}}
  - {id: b3, at: [15, 5], prior: {kind: normal, mean: 25.2, sd: 1.0, noise: 0.9}}
  - {id: b4, at: [20, 5], prior: {kind: normal, mean: 26.2, sd: 0.5, noise: 0.9}}
  - {id: b5, at: [25, 5], prior: {kind: normal, mean: 25.7, sd: 1.8, noise: 0.9}}
  - {id: b6, at: [30, 5], prior: {kind: normal, mean: 25.1, sd: 0.7, noise: 0.9}}
  - {id: c1, at: [5, 9], prior: {kind: normal, mean: 24.7, sd: 0.5, noise: 0.9}}
  - {id: c2, at: [10, 9], prior: {kind: normal, mean: 25.1, sd: 1.3, noise: 0.9}}
  - {id: c3, at: [15, 9], prior: {kind: normal, mean: 24.1, sd: 0.6, noise: 0.9}}
  - {id: c4, at: [20, 9], prior: {kind: normal, mean: 24.8, sd: 0.6, noise: 0.9}}
  - {id: c5, at: [25, 9], prior: {kind: normal, mean: 24.7, sd: 1.4, noise: 0.9}}
  - {id: c6, at: [30, 9], prior: {kind: normal, mean: 25.1, sd: 0.5, noise: 0.9}}
  - {id: d1, at: [5, 13], prior: {kind: normal, mean: 24.5, sd: 0.8, noise: 0.9}}
  - {id: d2, at: [10, 13], prior: {kind: normal, mean: 23.6, sd: 1.3, noise: 0.9}}
  - {id: d3, at: [15, 13], prior: {kind: normal, mean: 25.1, sd: 0.6, noise: 0.9}}
  - {id: d4, at: [20, 13], prior: {kind: normal, mean: 24.1, sd: 0.7, noise: 0.9}}
  - {id: d5, at: [25, 13], prior: {kind: normal, mean: 24.0, sd: 1.8, noise: 0.9}}
  - {id: d6, at: [30, 13], prior: {kind: normal, mean: 23.4, sd: 0.7, noise: 0.9}}
