# Which valve is likeliest to leak? An inspector walks between them, with minutes as the budget.
name: leaks
query: {find: highest, unit: chance of a leak}
budget: {total: 45}
travel: {model: matrix, matrix: minutes.csv, start: office, return: true}
nodes:
  - id: pump-house                        # listen first, and dig only if that is unclear
    prior:
      kind: states
      states:
        unchecked:
          reward: 0.3
          cost: 2
          outcomes:
            - {reading: 0, next: quiet, probability: 0.5}
            - {reading: 1, next: hissing, probability: 0.5}
        quiet: {reward: 0.1}
        hissing:
          reward: 0.5
          cost: 10
          outcomes:
            - {reading: 0, next: dry, probability: 0.5}
            - {reading: 1, next: wet, probability: 0.5}
        dry: {reward: 0}
        wet: {reward: 1}
  - id: tower                             # one look settles it
    cost: 5
    prior: {kind: discrete, values: [0, 1], probabilities: [0.75, 0.25]}
  - id: school                            # each reading is dry, damp or wet
    prior: {kind: dirichlet, values: [0, 0.5, 1], counts: [2, 0.6, 0.4]}
  - id: bridge
    prior: {kind: beta, a: 1, b: 3}
